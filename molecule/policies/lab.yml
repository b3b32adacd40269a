---
nodes:
  layouts:
    htcondor: true
    hardware:
      gpus: [{model: a100, count: 2}, {model: v100, count: 2}, {model: t4}]
  admission: &node
    htcondor: true
    hardware:
      gpus: [{model: a100, count: 2}]
  owned: *node
  backfill: *node
  fill: *node
  fill2: *node
vars:
  gpufleet_roles: [startd_gpu]
  gpufleet_install_packages: false
  gpufleet_selftest: false
  gpufleet_max_unavailable: 100%
