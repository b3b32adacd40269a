---
argument_specs:
  main:
    short_description: Explain every GPU that the pool lacks
    description:
      - Follows each GPU from the PCI bus to the machine ad, and writes a report on the controller. Changes no node.
      - Registers C(audit_result), with C(totals), C(headline), C(summary) and C(files). Sets the statistics
        C(gpufleet_audit) and C(gpufleet_report).
      - With C(tasks_from=status) it asks only the collector, as the C(status) playbook does, and sets the statistic
        C(gpufleet_status).
    options:
      gpufleet_report_dir: &report_dir
        description: The folder on the controller for the report. A relative path starts at the working directory.
        type: str
        default: gpufleet-report
      gpufleet_report_host:
        description: A host of the inventory that gets a copy of the report, for a controller whose disk does not last.
        type: str
      gpufleet_report_host_dir:
        description: The folder on that host. Each run adds a folder to it, and C(latest) links to the last without a limit.
        type: str
        default: /srv/gpufleet-reports
      gpufleet_expected_gpus:
        description:
          - The cards that a host should have, as a count or as a list of UUIDs or PCI addresses. Without it, a card
            that was gone before the node booted cannot be missed.
        type: raw
      gpufleet_fail_on_findings:
        description: Whether the run fails, after writing the report, on any fault, warning or unreachable host.
        type: bool
        default: false
      gpufleet_pool_host: &pool_host
        description:
          - The host of the inventory on which C(status) asks the collector. It needs HTCondor's tools, and no root.
            Unset, it is C(htcondor_central_manager).
        type: str
      gpufleet_idle_after: &idle_after
        description: How long a job must have left its GPUs unused for C(status) to list it, in seconds or like V(2h).
        type: raw
        default: 3600
      audit_probe_timeout:
        description: The time that a node gets for the look at its driver, and again for discovery, in seconds or like V(2m).
        type: raw
        default: 30
  status:
    short_description: Show the fleet at a glance
    options:
      gpufleet_pool_host: *pool_host
      gpufleet_idle_after: *idle_after
      gpufleet_report_dir: *report_dir
