---
# A step that is not due skips itself.
- name: Change the open node
  block:
    - name: Prepare the node, which disturbs no job
      ansible.builtin.include_role:
        name: gpufleet.htcondor.{{ __maintenance_steps.role }}
        tasks_from: "{{ __maintenance_steps.file }}"
      loop: "{{ __maintenance.task_files }}"
      loop_control:
        loop_var: __maintenance_steps
        label: "{{ __maintenance_steps.role }}"

    - name: Observe and plan the node again
      gpufleet.htcondor.node_step:
        step: resume
      register: __maintenance

    - name: Apply what needs no restart
      gpufleet.htcondor.node_step:
        step: configure
      register: __maintenance

    - name: Reopen a node that no longer needs a restart
      gpufleet.htcondor.node_step:
        step: reopen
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
