---
- name: Refuse to run on every node by oversight
  ansible.builtin.import_playbook: guards/limit.yml

- name: Reopen nodes
  ansible.builtin.import_playbook: gpufleet.htcondor.uncordon
