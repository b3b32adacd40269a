---
# Bare machines, and no variable but the two that the README names.
nodes:
  first:
    hardware: &hardware
      gpus: [{model: a100, count: 3}]
      shuffle_minors: true
  first-23:
    release: "23"
    hardware: *hardware
vars:
  htcondor_central_manager: cm
  htcondor_token: "{{ lab_pool_token }}"
