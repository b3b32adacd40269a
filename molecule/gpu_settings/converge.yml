---
- name: Bring the nodes to the declared state
  ansible.builtin.import_playbook: gpufleet.htcondor.site
