---
- name: Take the steps of gpufleet_steps
  ansible.builtin.include_tasks: site_step.yml
  loop: "{{ __maintenance.site_work }}"
  loop_control:
    loop_var: __maintenance_work
    label: "{{ __maintenance_work.step.name }}: {{ __maintenance_work.key }}"
