---
# As a site's own playbook would. The files beside it write what they do to /var/log/site.
- name: Bring the nodes to the declared state
  ansible.builtin.import_playbook: gpufleet.htcondor.site
