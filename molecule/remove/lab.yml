---
nodes:
  leaver:
    containers: true
    hardware:
      gpus: [{model: a100, count: 2}]
    vars:
      gpufleet_roles: [htcondor, startd_gpu, container_runtime, job_wrappers]
      container_runtime_engines: [apptainer, docker]
      job_wrappers_environment: {SITE_NOTE: wrapped}
  joiner:
    htcondor: true
    hardware:
      gpus: [{model: a100}]
    vars:
      gpufleet_roles: [htcondor, startd_gpu]
      htcondor_central_manager: cm
      htcondor_token: "{{ lab_pool_token }}"
vars:
  gpufleet_install_packages: false
  gpufleet_selftest: false
  gpufleet_max_unavailable: 100%
