---
- name: Bring GPU nodes to the declared state
  hosts: "{{ gpufleet_hosts | default('gpu_nodes', true) }}"
  become: true
  gather_facts: false
  tasks:
    - name: Apply the roles in gpufleet_roles without disturbing jobs
      ansible.builtin.import_role:
        name: gpufleet.htcondor.maintenance
        # The role's own check also takes the empty answers of a survey.
        rolespec_validate: false
      vars:
        __maintenance_goal: site
      # The plan reads --tags as a choice of roles.
      tags: [always]
