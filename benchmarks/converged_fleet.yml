---
# The lab for converged_fleet.py, with a node for each release. Every role has something to look after.
nodes:
  today: &node
    containers: true
    hardware:
      gpus: [{model: a100, count: 4}]
  earlier: *node
vars:
  gpufleet_max_unavailable: 100%
  gpufleet_selftest: false
  htcondor_central_manager: cm
  htcondor_token: "{{ lab_pool_token }}"
  mig_layout: {0: {3g.20gb: 2}}
  startd_gpu_reserve_cpus: 1
  startd_gpu_runtime_max: 7d
  container_runtime_engines: [apptainer, docker]
  container_runtime_toolkit_source: none
  job_wrappers_environment: {SITE: lab}
