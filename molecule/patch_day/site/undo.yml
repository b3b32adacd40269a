---
- name: Note that this has run
  ansible.builtin.shell: echo undo >>/var/log/site
  changed_when: true
