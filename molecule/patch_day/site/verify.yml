---
- name: Check the firmware
  ansible.builtin.shell: echo verify >>/var/log/site && test ! -e /etc/verify-fails
  changed_when: false
