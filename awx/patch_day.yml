---
- name: Update and reboot the nodes
  ansible.builtin.import_playbook: gpufleet.htcondor.site
