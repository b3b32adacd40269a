---
nodes:
  fatal: &node
    containers: true
    hardware:
      gpus: [{model: a100, count: 3}]
  fatal23: {<<: *node, release: "23"}
  harmful: &plain
    htcondor: true
    hardware:
      gpus: [{model: a100, count: 2}]
vars:
  gpufleet_roles: [startd_gpu]
