---
# Python decides, in plugin_utils/_run. Each of our tasks hands the node's state to the next in __maintenance.
- name: Bring the node to the declared state
  block:
    - name: Plan the node
      gpufleet.htcondor.node_plan:
        goal: "{{ __maintenance_goal | default('roles') }}"
        roles: "{{ __maintenance_roles | default([]) }}"
      register: __maintenance

    - name: Change the node
      ansible.builtin.include_tasks: change.yml
      when: not __maintenance.quiet

    - name: Record how the node is left
      ansible.builtin.set_fact:
        maintenance_result: "{{ __maintenance.result }}"
      when: __maintenance.result is not none
  always:
    - name: Summarize the run  # noqa: run-once[task]
      gpufleet.htcondor.rollout_pass:
        step: conclude
        fleet: "{{ __maintenance_fleet }}"
        last: "{{ __maintenance_orders | default(omit) }}"
      run_once: true
      register: __maintenance_summary

    - name: Show the summary  # noqa: run-once[task]
      ansible.builtin.debug:
        msg: "{{ __maintenance_summary.lines }}"
      run_once: true
      when: __maintenance_summary.lines | length > 0
