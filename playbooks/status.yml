---
- name: Show the fleet at a glance
  hosts: "{{ gpufleet_hosts | default('gpu_nodes', true) }}"  # for their names and variables: it logs in to none of them
  gather_facts: false
  strategy: linear  # others ignore run_once
  tasks:
    - name: Ask the collector
      ansible.builtin.import_tasks: ../roles/audit/tasks/status.yml
