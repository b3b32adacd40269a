---
nodes:
  canary1: &node
    htcondor: true
    hardware:
      gpus: [{model: a100, count: 2}]
  canary2: *node
  canary3: *node
  cordons: *node
  adopted: *node
  docker:
    containers: true
    hardware:
      gpus: [{model: a100}]
vars:
  gpufleet_roles: [startd_gpu]
