---
- name: Refuse to run on every node by oversight
  ansible.builtin.import_playbook: guards/limit.yml

- name: Return a GPU to service
  ansible.builtin.import_playbook: gpufleet.htcondor.gpu_online
