---
nodes:
  erring: &node
    containers: true
    hardware:
      gpus: [{model: a100, count: 3}]
  erring23: {<<: *node, release: "23"}
vars:
  gpufleet_roles: [startd_gpu]
  gpufleet_selftest: false
  startd_gpu_health_period: 5
