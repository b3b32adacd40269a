---
- name: Test each free GPU
  ansible.builtin.import_playbook: gpufleet.htcondor.selftest
