---
- name: Apply each line in turn
  hosts: erring
  become: true
  gather_facts: false
  tasks:
    - name: Apply a line, unless it is refused
      gpufleet.htcondor.startd_config:
        declaration:
          files:
            extra.conf: "{{ item }}\n"
      loop: "{{ lines }}"
      register: applied
      failed_when: applied.msg is defined and applied.problems is not defined
