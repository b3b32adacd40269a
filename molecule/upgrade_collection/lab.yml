---
nodes:
  # Has the default roles, and both runtimes from its image.
  kept:
    containers: true
    hardware:
      gpus: [{model: a100, count: 3}]
    vars:
      container_runtime_engines: [apptainer, docker]
      container_runtime_toolkit_source: none
      mig_layout:
        2: {3g.20gb: 1}
  # Its driver is changed.
  begun:
    htcondor: true
    packaged_driver: "580.95.05"
    hardware:
      gpus: [{model: a100}]
    vars:
      gpufleet_roles: [nvidia_driver, startd_gpu]
      nvidia_driver_source: mirror
      nvidia_driver_mirror_url: http://mirror.lab/nvidia
      nvidia_driver_key_fingerprint: "{{ lab_nvidia_key_fingerprint }}"
vars:
  gpufleet_max_unavailable: 100%
