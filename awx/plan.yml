---
- name: Refuse to change anything
  ansible.builtin.import_playbook: guards/check_mode.yml

- name: Show what a rollout would do
  ansible.builtin.import_playbook: gpufleet.htcondor.site
