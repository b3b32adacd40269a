---
- name: Refuse to run on every node by oversight
  ansible.builtin.import_playbook: guards/limit.yml

- name: Take a GPU out of service
  ansible.builtin.import_playbook: gpufleet.htcondor.gpu_offline
