---
- name: Take the collection off the node, as a change like any other
  ansible.builtin.import_tasks: main.yml
  vars:
    __maintenance_goal: removal
