---
- name: Bring the nodes to the declared state
  ansible.builtin.import_playbook: gpufleet.htcondor.site

- name: Use the result, as a site's own playbook would
  hosts: begun
  gather_facts: false
  tasks:
    - name: Name its keys
      ansible.builtin.debug:
        msg: "Keys of maintenance_result: {{ maintenance_result | join(' ') }}."
