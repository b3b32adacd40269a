---
- name: Download the OS updates
  gpufleet.htcondor.node_component:
    name: os_updates
    work: "{{ __maintenance.plans.os_updates.work }}"
