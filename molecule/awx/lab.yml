---
nodes:
  awx1:
    htcondor: true
    hardware:
      gpus: [{model: a100, count: 2}]
vars:
  gpufleet_roles: [htcondor, startd_gpu]
  gpufleet_install_packages: false
  gpufleet_selftest: false
  gpufleet_max_unavailable: 100%
  # The token comes from the credential.
  htcondor_central_manager: cm
