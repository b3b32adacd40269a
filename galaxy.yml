---
namespace: gpufleet
name: htcondor
version: 0.2.0
readme: README.md
authors:
  - The gpufleet.htcondor maintainers
description: Turns machines into HTCondor GPU execute nodes and keeps them that way, without losing a job.
license:
  - GPL-3.0-or-later
tags: [linux, infrastructure, htcondor, gpu, nvidia, hpc]
dependencies: {}
build_ignore:
  - .*
  - "*.tar.gz"
  - "*/__pycache__"
  - Makefile
  - benchmarks
  - build
  - molecule
  - pyproject.toml
  - requirements-dev.txt
  - tests
  - tools
