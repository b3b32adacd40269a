---
nodes:
  mended:
    htcondor: true
    packaged_driver: "590.44.01"
    hardware:
      gpus: [{model: a100, count: 3}]
vars:
  gpufleet_roles: [startd_gpu]
  startd_gpu_health_period: 5
  gpufleet_max_unavailable: 100%
