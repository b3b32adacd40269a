---
nodes:
  walled: &node
    htcondor: true
    hardware:
      gpus: [{model: a100}]
  patched:
    <<: *node
    containers: true
vars:
  gpufleet_roles: [htcondor, startd_gpu]
  gpufleet_selftest: false
