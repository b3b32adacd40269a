---
galaxy_info:
  author: gpufleet.htcondor maintainers
  description: Sets the power limit, clocks, compute mode and ECC mode of GPUs
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  platforms:
    - {name: Debian, versions: [all]}
    - {name: Ubuntu, versions: [all]}
    - {name: EL, versions: [all]}
dependencies: []
