---
- name: Show the fleet at a glance
  ansible.builtin.import_playbook: gpufleet.htcondor.status
