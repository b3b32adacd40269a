---
nodes:
  layouts: {htcondor: true, release: "23"}  # whose startd tests/slot-layouts.yml describes
  old1: &hand_built
    htcondor: true
    hardware:
      gpus: [{model: a100, count: 2}]
  old2: *hand_built
  old3: *hand_built
  hand1:
    htcondor: true
    hardware:
      gpus: [{model: a100, count: 2}, {model: v100}]
vars:
  gpufleet_install_packages: false
  gpufleet_roles: [htcondor, startd_gpu]
  gpufleet_max_unavailable: 100%
