---
galaxy_info:
  author: gpufleet.htcondor maintainers
  description: Installs the operating system's updates without losing a job
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  platforms:
    - {name: Debian, versions: [all]}
    - {name: Ubuntu, versions: [all]}
    - {name: EL, versions: [all]}
dependencies: []
