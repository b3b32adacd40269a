---
nodes:
  gpu25: &node
    htcondor: true
    hardware:
      gpus: [{model: a100, count: 8}]
  gpu23: {<<: *node, release: "23"}
vars:
  gpufleet_roles: [startd_gpu]
  gpufleet_max_unavailable: 100%
