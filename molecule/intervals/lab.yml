---
nodes:
  idler:
    htcondor: true
    default_intervals: true
    hardware:
      gpus: [{model: a100}]
vars:
  gpufleet_roles: [startd_gpu]
  gpufleet_selftest: false
  # A verdict lives for 30 seconds, and an idle startd makes its ad afresh every 300.
  startd_gpu_health_period: 15
  gpufleet_max_unavailable: 100%
