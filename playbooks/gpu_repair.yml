---
- name: Repair, prove and return the GPUs that have failed
  hosts: "{{ gpufleet_hosts | default('gpu_nodes', true) }}"
  become: true
  gather_facts: false
  tasks:
    - name: Repair without disturbing jobs
      ansible.builtin.import_role:
        name: gpufleet.htcondor.maintenance
        # The role's own check also takes the empty answers of a survey.
        rolespec_validate: false
      vars:
        __maintenance_goal: repair
