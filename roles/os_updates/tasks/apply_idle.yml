---
- name: Install the OS updates
  gpufleet.htcondor.node_component:
    name: os_updates
    step: apply_idle
    run: "{{ __maintenance.run }}"
