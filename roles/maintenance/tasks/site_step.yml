---
- name: Record that your tasks begin
  gpufleet.htcondor.node_component:
    name: site_steps
    step: apply_idle
    work: {step: "{{ __maintenance_work.step }}", stage: "{{ __maintenance_work.before }}"}
    run: "{{ __maintenance.run }}"
  register: __maintenance_begun

- name: Work on the step, if the node is still idle
  when: __maintenance_begun is changed  # noqa: no-handler
  # By this a later run finds a task that has outlived its controller.
  environment:
    GPUFLEET_RUN: "{{ __maintenance.run }}"
  block:
    - name: Run your tasks
      ansible.builtin.include_tasks: "{{ __maintenance_work.step[__maintenance_work.key] }}"
      when: __maintenance_work.step[__maintenance_work.key] is not none

    - name: Record that your tasks have ended
      gpufleet.htcondor.node_component:
        name: site_steps
        step: apply_idle
        work: {step: "{{ __maintenance_work.step }}", stage: "{{ __maintenance_work.after }}"}
        run: "{{ __maintenance.run }}"
  rescue:
    - name: Say which step failed
      ansible.builtin.fail:
        msg: >-
          [step_failed] Step {{ __maintenance_work.step.name }} {{ __maintenance_work.step.revision }} failed in its
          {{ __maintenance_work.key }}. {{ ansible_failed_result | gpufleet.htcondor.task_error(ansible_failed_task) }}
          Remedy: Mend the node or {{ __maintenance_work.step[__maintenance_work.key] }},
          and run with maintenance_retry=true.
