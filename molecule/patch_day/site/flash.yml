---
- name: Flash the firmware
  ansible.builtin.shell: |
    echo flash >>/var/log/site
    while [ -e /run/flash-takes-long ]; do sleep 0.2; done
    [ ! -e /etc/flash-fails ] || { cat /etc/flash-fails >&2; exit 3; }
  changed_when: true
