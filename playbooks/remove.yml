---
- name: Take the collection off nodes
  hosts: "{{ gpufleet_hosts | default('gpu_nodes', true) }}"
  become: true
  gather_facts: false
  tasks:
    - name: Remove it without disturbing jobs
      ansible.builtin.import_role:
        name: gpufleet.htcondor.maintenance
        tasks_from: remove
