---
# A pool with both releases of HTCondor.
nodes:
  r1: &node
    htcondor: true
    packaged_driver: "590.44.01"
    hardware:
      gpus: [{model: a100, count: 2}]
  r2: &older
    <<: *node
    release: "23"
  r3: *node
  r4: *older
vars:
  gpufleet_roles: [nvidia_driver, startd_gpu]
  gpufleet_max_unavailable: 50%
  nvidia_driver_source: mirror
  nvidia_driver_mirror_url: http://mirror.lab/nvidia
  nvidia_driver_key_fingerprint: "{{ lab_nvidia_key_fingerprint }}"
