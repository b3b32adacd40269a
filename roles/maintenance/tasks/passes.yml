---
# Ansible has no while loop, and limits how deep a file may include itself. So each level makes more passes than the last.
- name: Go on with the rollout
  ansible.builtin.include_tasks: pass_if_due.yml
  loop: "{{ range(__maintenance_orders.number) | list }}"
  loop_control:
    loop_var: __maintenance_repeat

- name: Go on until the work is done
  ansible.builtin.include_tasks: passes.yml
  when: __maintenance_goes_on
