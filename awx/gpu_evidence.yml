---
- name: Refuse to run on every node by oversight
  ansible.builtin.import_playbook: guards/limit.yml

- name: Collect the evidence for a GPU
  ansible.builtin.import_playbook: gpufleet.htcondor.gpu_evidence
