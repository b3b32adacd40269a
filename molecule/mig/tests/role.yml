---
- name: Use the role in a site's own playbook
  hosts: "{{ gpufleet_hosts | default('gpu_nodes') }}"
  become: true
  gather_facts: false
  roles:
    - gpufleet.htcondor.mig
