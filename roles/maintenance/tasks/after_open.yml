---
- name: Run your hook, now that the node is open
  block:
    - name: Run gpufleet_after_open
      ansible.builtin.include_tasks: turn_hook.yml
      vars:
        __maintenance_hook: after_open

    - name: Record that the node's change is over
      gpufleet.htcondor.node_step:
        step: after_open
      register: __maintenance
  rescue:
    - name: Record the failure
      gpufleet.htcondor.node_step:
        step: failed
        error: "{{ ansible_failed_result.msg | default('A task failed; see above.') }}"
      register: __maintenance

- name: Continue the node's change
  ansible.builtin.include_tasks: "{{ __maintenance.phase }}.yml"
  when: __maintenance.phase is not none
