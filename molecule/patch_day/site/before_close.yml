---
- name: Note that this has run
  ansible.builtin.shell: echo before_close >>/var/log/site
  changed_when: true
