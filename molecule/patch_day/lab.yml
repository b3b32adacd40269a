---
nodes:
  p1: &node
    htcondor: true
    packaged_driver: "590.44.01"
    hardware:
      gpus: [{model: a100}]
  p2: *node
  p3: *node
  # These two pose as AlmaLinux and Ubuntu in test_distributions.py.
  pel: &bare
    htcondor: true
    packaged_driver: true
    hardware:
      gpus: [{model: a100}]
  psigned:
    <<: *bare
    vars:
      nvidia_driver_source: auto
      nvidia_driver_mirror_url: null
vars:
  gpufleet_roles: [nvidia_driver, startd_gpu, os_updates]
  gpufleet_max_unavailable: "2"
  nvidia_driver_source: mirror
  nvidia_driver_mirror_url: http://mirror.lab/nvidia
  nvidia_driver_key_fingerprint: "{{ lab_nvidia_key_fingerprint }}"
