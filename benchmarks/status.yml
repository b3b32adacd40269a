---
nodes:
  model:
    htcondor: true
    hardware:
      gpus: [{model: h100, count: 8}]
vars:
  gpufleet_roles: [startd_gpu]
  gpufleet_selftest: false
  startd_gpu_runtime_default: 7d
