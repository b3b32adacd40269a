---
- name: Say what failed, and how the node is left
  ansible.builtin.fail:
    msg: "{{ __maintenance.failure }}"
