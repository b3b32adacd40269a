---
# The lab for converged_fleet.py. Every role has something to look after.
nodes:
  n01: &node
    containers: true
    hardware:
      gpus: [{model: a100, count: 4}]
  n02: *node
  n03: *node
  n04: *node
  n05: *node
  n06: *node
  n07: *node
  n08: *node
  n09: *node
  n10: *node
  n11: *node
  n12: *node
  n13: *node
  n14: *node
  n15: *node
  n16: *node
  n17: *node
  n18: *node
  n19: *node
  n20: *node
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
