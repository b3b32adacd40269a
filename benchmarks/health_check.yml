---
nodes:
  gpu8:
    htcondor: true
    hardware:
      gpus: [{model: a100, count: 8}]
vars:
  gpufleet_roles: [startd_gpu]
  startd_gpu_health_period: 600
