---
- name: Check the variables
  gpufleet.htcondor.check_variables:
    only: [gpufleet_reason, gpufleet_cordon_name]
  register: __maintenance_checked

- name: Set or lift the administrator's cordon
  gpufleet.htcondor.node_cordon:
    state: "{{ __maintenance_cordon }}"
    reason: "{{ __maintenance_checked.settings.gpufleet_reason | default(omit, true) }}"
    name: "{{ __maintenance_checked.settings.gpufleet_cordon_name | default(omit, true) }}"
  register: __maintenance_cordoned

- name: Say how the node is left
  ansible.builtin.debug:
    msg: "{{ __maintenance_cordoned.summary }}"
