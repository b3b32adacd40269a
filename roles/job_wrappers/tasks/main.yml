---
# Only maintenance changes a node. It calls apply.yml and apply_idle.yml if the plan has steps for them.
- name: Apply this role without disturbing jobs
  ansible.builtin.include_role:
    name: gpufleet.htcondor.maintenance
  vars:
    __maintenance_roles: [job_wrappers]
