---
# The nodes keep to Debian 13 itself, whose driver packages they build.
nodes:
  real-old:
    htcondor: true
    packaged_driver: true
    release: "23"
    debian_kernel: "6.1"
    hardware:
      gpus: [{model: a100}]
  real-new:
    htcondor: true
    packaged_driver: true
    release: "23"
    debian_kernel: "6.12"
    hardware:
      gpus: [{model: a100}]
vars:
  gpufleet_roles: [nvidia_driver, startd_gpu]
  gpufleet_max_unavailable: 100%
  gpufleet_allow_reboot: true
  nvidia_driver_source: distribution
