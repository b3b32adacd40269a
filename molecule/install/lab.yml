---
nodes:
  oldest: &node
    containers: true
    packaged_driver: "580.95.05"
    hardware:
      gpus: [{model: a100, count: 2}, {model: t4}]
  newest: *node
vars:
  gpufleet_max_unavailable: 100%
