---
- name: Put the node back as it was
  block:
    - name: Undo the work on the node
      gpufleet.htcondor.node_step:
        step: undo
      register: __maintenance

    - name: Undo the steps of gpufleet_steps
      ansible.builtin.include_tasks: site_steps_undo.yml
      when: __maintenance.next == 'undo_steps'

    - name: Reboot the node into what it had before
      gpufleet.htcondor.node_reboot:
        run: "{{ __maintenance.run }}"
      when: __maintenance.next == 'reboot'

    - name: Record that the step is done
      gpufleet.htcondor.node_step:
        step: resume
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
