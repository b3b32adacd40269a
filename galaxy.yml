---
namespace: gpufleet
name: htcondor
version: 0.3.0
readme: README.md
authors:
  - The gpufleet.htcondor maintainers
description: Turns machines into HTCondor GPU execute nodes and keeps them that way, without losing a job.
license:
  - GPL-3.0-or-later
tags: [linux, infrastructure, monitoring, htcondor, gpu, nvidia, cuda, mig, hpc]
dependencies: {}
# Not `manifest`, which would need distlib wherever the collection is installed from git.
build_ignore:
  # For development
  - Makefile
  - benchmarks
  - molecule
  - pyproject.toml
  - requirements-dev.txt
  - tests
  - tools
  # Left by tools and editors
  - .*
  - "*/.*"
  - "*~"
  - "*.log"
  - "*.tar.gz"
  - "*__pycache__"
  - ansible_collections
  - build
  - collections
  - venv
  # Left by a site that runs the playbooks in its checkout. These may hold secrets.
  - ansible.cfg
  - "*gpufleet-report"
  - "*vault-password"
  - "*vault.yml"
  - group_vars
  - host_vars
  - hosts*
  - inventory*
