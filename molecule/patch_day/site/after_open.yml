---
- name: Note that this has run
  ansible.builtin.shell: echo after_open >>/var/log/site
  changed_when: true
