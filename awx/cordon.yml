---
- name: Refuse to run on every node by oversight
  ansible.builtin.import_playbook: guards/limit.yml

- name: Close nodes to new jobs
  ansible.builtin.import_playbook: gpufleet.htcondor.cordon
