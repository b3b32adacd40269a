---
- name: Plan the NVIDIA driver
  ansible.builtin.set_fact:
    __maintenance_plans: "{{ __maintenance_plans | combine({'nvidia_driver': __nvidia_driver_plan}) }}"
  vars:
    __nvidia_driver_plan: >-
      {{ __maintenance_observed.node | gpufleet.htcondor.nvidia_driver_plan(
           __maintenance_checked.settings, __maintenance_checked.roles) }}
