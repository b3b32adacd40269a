---
- name: Gather GPU facts
  ansible.builtin.import_playbook: gpufleet.htcondor.facts
