---
- name: Give the node a policy of its own
  hosts: ailing
  become: true
  gather_facts: false
  tasks:
    - name: Add a START that the gate must wrap, and a PREEMPT that would evict if it shut on a running job
      ansible.builtin.copy:
        dest: /etc/condor/condor_config.local
        mode: "0644"
        content: |
          SLOT_TYPE_1_START = Memory >= 0
          PREEMPT = !($(START))
          WANT_SUSPEND = false
          POLLING_INTERVAL = 1

- name: Bring the nodes to the declared state
  ansible.builtin.import_playbook: gpufleet.htcondor.site
