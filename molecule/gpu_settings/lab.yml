---
nodes:
  tuned:
    htcondor: true
    hardware:
      gpus: [{model: a100}, {model: t4}]
    vars:
      gpufleet_roles: [gpu_settings, startd_gpu]
      gpu_settings_power_limit:
        A100: 300W
vars:
  gpufleet_max_unavailable: 100%
