---
argument_specs:
  main:
    short_description: Change a busy node without losing a job
    description:
      - Every other role changes a node through this one. For a change that needs a restart it closes the node, waits
        for its jobs, restarts the startd, verifies the advertised GPU ids and reopens the node.
      - Across the play's hosts it keeps to a budget of closed nodes, and sends one canary of each kind of hardware first.
      - On its own it finishes what the installed configuration still owes.
      - Sets the fact C(maintenance_result).
    options:
      gpufleet_hosts:
        description: The host pattern that the playbooks run on. Give it as an extra variable.
        type: str
        default: gpu_nodes
      gpufleet_roles:
        description: The roles that C(site) applies. By default all of them. V(maintenance) always applies.
        type: list
        elements: str
      gpufleet_install_packages:
        description: With V(false), only what is already installed is configured, and no repository is contacted.
        type: bool
        default: true
      gpufleet_wait:
        description: How long one run waits for jobs before it leaves the rest to the next run, in seconds or like V(30m).
        type: raw
        default: 600
      gpufleet_max_unavailable:
        description:
          - The most nodes that are closed at once, as a count or as a share such as V(10%). A share is of all the hosts
            in O(gpufleet_hosts), whatever the limit, and is rounded down to no less than one node.
        type: str
        default: 10%
      gpufleet_known_down:
        description: Hosts that are known to be down, by their inventory names. While they are, they do not use the budget.
        type: list
        elements: str
      gpufleet_accept:
        description: The problem codes whose refusal you override, because you mean the change.
        type: list
        elements: str
        choices: [policy_harms_jobs, start_admits_no_job, rehearsal_failed, halted_elsewhere, many_gpus_failed]
      gpufleet_allow_reboot:
        description: Whether a closed and idle node may be rebooted. Otherwise a change that needs it is reported as owed.
        type: bool
        default: false
      gpufleet_booted_since:
        description:
          - Each node that booted before this time, such as V(2027-01-12T08:00Z), is rebooted once. That needs
            O(gpufleet_allow_reboot).
        type: str
      gpufleet_reboot_if_required:
        description: Whether a node is rebooted when its OS asks for it. That needs O(gpufleet_allow_reboot).
        type: bool
        default: false
      gpufleet_steps:
        description:
          - The site's own work on a closed, idle node, which runs once for each revision.
          - A list. Each step has a C(name), a C(revision) in quotes and a file of C(tasks). It may have
            C(reboot), and the files C(verify) and C(undo).
        type: raw
        default: []
      gpufleet_before_close:
        description: A file of tasks that runs before a node is closed for its turn.
        type: str
      gpufleet_after_open:
        description: A file of tasks that runs when that turn is over and the node has reopened.
        type: str
      gpufleet_evict_after:
        description: How long after a node was closed for maintenance a run evicts its jobs, in seconds or like V(48h), or V(never).
        type: str
        default: never
      gpufleet_backfill:
        description:
          - Whether a closed node that waits for jobs takes backfill jobs meanwhile. They are evicted when the wait ends.
          - A job is one if it has C(+BackfillJob = true), or is a guest on a node with owners.
        type: bool
        default: false
      gpufleet_fill:
        description:
          - Whether a closed node that waits for jobs goes on taking ordinary jobs whose time limit fits into the wait.
          - Needs C(startd_gpu_runtime_default) or C(startd_gpu_runtime_max).
        type: bool
        default: false
      gpufleet_max_idle_gpus:
        description:
          - The most GPUs that closed nodes leave idle, as a count or as a share such as V(10%).
          - With it, a node that fills its wait does not count for O(gpufleet_max_unavailable).
        type: str
      gpufleet_deadline:
        description:
          - When the rollout should be over, such as V(2027-01-29T16:00Z). Nodes that owe the change stop taking jobs
            that could run past it. It evicts nothing.
          - Needs C(startd_gpu_runtime_default) or C(startd_gpu_runtime_max).
        type: str
      gpufleet_window:
        description: The hours in which work on a node may begin, such as V(Mon-Thu 08:00-16:00 Europe/Berlin).
        type: str
      gpufleet_budget_by:
        description: The name of a host variable, such as V(rack). The budgets then hold for each of its values.
        type: str
      gpufleet_reason:
        description: Why the C(cordon) or C(gpu_offline) playbook is run, in one line. It shows in the machine ad.
        type: str
      gpufleet_cordon_name:
        description: Which cordon the C(cordon) or C(uncordon) playbook means. A node stays closed until each is lifted.
        type: str
      gpufleet_gpu:
        description: The GPU for the C(gpu_offline) or C(gpu_online) playbook, by short id, UUID or PCI address.
        type: str
      gpufleet_repair:
        description:
          - Whether C(site) repairs, proves and returns the GPUs that have failed, as the C(gpu_repair) playbook does.
          - A repair that takes a reboot also needs O(gpufleet_allow_reboot).
        type: bool
        default: false
      gpufleet_burn_in:
        description: For how long a new or repaired card is loaded and checked before it serves, in seconds or like V(10m).
        type: raw
      gpufleet_selftest:
        description:
          - Whether a closed node reopens only after the self-test, bare and in the container runtimes that the
            collection manages. With V(false) it reopens on its advertised GPU ids alone.
          - The C(selftest) role's C(selftest_user) and C(selftest_timeout) apply.
        type: bool
        default: true
      maintenance_restart:
        description:
          - Restart the startd although nothing needs it. Give it for one run; the node remembers the request.
        type: bool
        default: false
      maintenance_retry:
        description: Clear the failure of a change that was rolled back, which halts the rollout, and try it again.
        type: bool
        default: false
      maintenance_return_to_service:
        description:
          - Let the C(remove) playbook go ahead although that reopens a cordoned or failed node, or offers a GPU that is
            out of service.
        type: bool
        default: false
