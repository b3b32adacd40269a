---
# The keys are the fields of AWX's API, with names in place of ids, and `credentials`, `survey` and `schedules`.
job_template_defaults:
  project: "{{ site_project }}"
  inventory: "{{ site_inventory }}"
  execution_environment: "{{ site_execution_environment }}"
  credentials: "{{ site_credentials }}"
  forks: "{{ site_forks }}"
  job_type: run
  ask_limit_on_launch: true
  # Each slice, and each of two jobs at once, would keep a budget of closed nodes and write a report of its own.
  job_slice_count: 1
  ask_job_slice_count_on_launch: false
  allow_simultaneous: false
  use_fact_cache: false

job_templates:
  - name: GPU fleet - facts
    description: Stores each host's GPUs in its facts. Changes no node.
    playbook: facts.yml
    job_slice_count: "{{ site_fact_slices }}"
    use_fact_cache: true
    schedules:
      - name: Every six hours
        rrule: DTSTART;TZID={{ site_time_zone }}:20260101T001000 RRULE:FREQ=HOURLY;INTERVAL=6

  - name: GPU fleet - status
    description: Shows closed nodes, GPUs that are out and the rollout, from the collector alone. Changes no node.
    playbook: status.yml

  - name: GPU fleet - audit
    description: Explains every GPU that the pool lacks. Changes no node.
    playbook: audit.yml
    survey: "{{ survey_audit }}"
    schedules:
      - name: Every morning
        rrule: DTSTART;TZID={{ site_time_zone }}:20260101T063000 RRULE:FREQ=DAILY;INTERVAL=1

  - name: GPU fleet - plan
    description: Shows what a rollout would change, and which jobs it would wait for. Changes no node.
    playbook: plan.yml
    job_type: check
    diff_mode: true
    credentials: "{{ site_credentials + site_pool_credentials }}"
    survey: "{{ survey_pace + survey_reboots + survey_restarts }}"

  - name: GPU fleet - rollout
    description: Brings the nodes to the declared state, a few at a time, and waits for their jobs.
    playbook: rollout.yml
    credentials: "{{ site_credentials + site_pool_credentials }}"
    survey: "{{ survey_pace + survey_reboots + survey_restarts }}"
    schedules:
      - name: Every hour
        description: Finishes the nodes whose jobs have ended. It also applies any new change, without approval.
        rrule: DTSTART;TZID={{ site_time_zone }}:20260101T004000 RRULE:FREQ=HOURLY;INTERVAL=1
        enabled: false

  - name: GPU fleet - patch day
    description: A rollout that also installs OS updates and reboots. Launch it with the same answers until it is complete.
    playbook: patch_day.yml
    ask_job_type_on_launch: true
    credentials: "{{ site_credentials + site_pool_credentials }}"
    survey: "{{ survey_patch_day + survey_reboots + survey_pace }}"

  - name: GPU fleet - self-test
    description: Runs a kernel on each free GPU as an unprivileged user.
    playbook: selftest.yml
    survey: "{{ survey_selftest }}"

  - name: GPU fleet - cordon
    description: Closes the nodes in the limit to new jobs.
    playbook: cordon.yml
    survey: "{{ survey_reason + survey_cordon }}"

  - name: GPU fleet - uncordon
    description: Reopens the nodes in the limit.
    playbook: uncordon.yml
    survey: "{{ survey_cordon }}"

  - name: GPU fleet - GPU offline
    description: Takes one GPU of the node in the limit out of service.
    playbook: gpu_offline.yml
    survey: "{{ survey_gpu + survey_reason }}"

  - name: GPU fleet - GPU online
    description: Returns one GPU of the node in the limit to service.
    playbook: gpu_online.yml
    survey: "{{ survey_gpu }}"

  - name: GPU fleet - repair GPUs
    description: Resets, proves and returns the GPUs that have failed. A repair that needs the whole node waits for its jobs.
    playbook: gpu_repair.yml
    ask_job_type_on_launch: true
    survey: "{{ survey_reboots + survey_pace }}"

  - name: GPU fleet - GPU evidence
    description: Shows what a vendor asks for with a returned GPU. The archive itself is lost with the job's container.
    playbook: gpu_evidence.yml
    survey: "{{ survey_gpu }}"

  - name: GPU fleet - remove
    description: Takes the collection off the nodes in the limit, and waits for their jobs.
    playbook: remove.yml
    ask_job_type_on_launch: true
    survey: "{{ survey_pace + survey_removal }}"
