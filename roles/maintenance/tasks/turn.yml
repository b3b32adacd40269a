---
# A step that is not due skips itself.
- name: Take the next step of the node's change
  block:
    - name: Run gpufleet_before_close
      ansible.builtin.include_tasks: turn_hook.yml
      vars:
        __maintenance_hook: before_close
      when: __maintenance.announces

    - name: Close the node to new jobs
      gpufleet.htcondor.node_step:
        step: close
      register: __maintenance

    - name: Make sure that the node is idle
      gpufleet.htcondor.node_step:
        step: claim
      register: __maintenance

    - name: Work on the idle node
      ansible.builtin.include_role:
        name: gpufleet.htcondor.{{ __maintenance_steps.role }}
        tasks_from: "{{ __maintenance_steps.file }}"
      loop: "{{ __maintenance.task_files }}"
      loop_control:
        loop_var: __maintenance_steps
        label: "{{ __maintenance_steps.role }}"

    - name: Reboot the node
      gpufleet.htcondor.node_reboot:
        run: "{{ __maintenance.run }}"
      when: __maintenance.next == 'reboot'

    - name: Observe and plan the node again
      gpufleet.htcondor.node_step:
        step: resume
      register: __maintenance

    - name: Store on the node what is left to do
      gpufleet.htcondor.node_step:
        step: note
      register: __maintenance

    - name: Restart, verify and reopen the node
      gpufleet.htcondor.node_step:
        step: restart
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
