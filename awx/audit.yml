---
- name: Audit the fleet
  ansible.builtin.import_playbook: gpufleet.htcondor.audit
