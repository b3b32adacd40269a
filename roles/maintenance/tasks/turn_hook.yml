---
# __maintenance_hook is before_close or after_open.
- name: Ask the node whether your hook is due
  gpufleet.htcondor.node_component:
    name: turn_hooks
    work: "{{ __maintenance_hook_work | combine({'ended': false}) }}"
  register: __maintenance_hooked

- name: Run the hook
  when: __maintenance_hooked.due
  block:
    - name: Run your tasks
      ansible.builtin.include_tasks: "{{ __maintenance.settings['gpufleet_' ~ __maintenance_hook] }}"
      when: __maintenance.settings['gpufleet_' ~ __maintenance_hook] is not none

    - name: Record that your hook has ended
      gpufleet.htcondor.node_component:
        name: turn_hooks
        work: "{{ __maintenance_hook_work | combine({'ended': true}) }}"
  rescue:
    - name: Say which hook failed
      ansible.builtin.fail:
        msg: >-
          [hook_failed] gpufleet_{{ __maintenance_hook }} failed.
          {{ ansible_failed_result | gpufleet.htcondor.task_error(ansible_failed_task) }}
          Remedy: Mend that, and run again.
