---
- name: Add the driver's repository
  ansible.builtin.include_role:
    name: gpufleet.htcondor.maintenance
    tasks_from: install
  vars:
    __maintenance_installation: "{{ __maintenance.plans.nvidia_driver.installation }}"
  when: __maintenance.plans.nvidia_driver.installation is not none

- name: Fetch the driver, and install it if none is loaded
  gpufleet.htcondor.driver_change:
    step: prepare
    work: "{{ __maintenance.plans.nvidia_driver.work }}"

- name: Change the driver of a machine without HTCondor
  gpufleet.htcondor.driver_change:
    step: apply
    work: "{{ __maintenance.plans.nvidia_driver.work }}"
  when: __maintenance.plans.nvidia_driver.applies_at_once
