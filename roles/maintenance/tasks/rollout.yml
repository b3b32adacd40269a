---
- name: Start counting gpufleet_wait  # noqa: run-once[task]
  gpufleet.htcondor.rollout_pass:
    step: begin
    fleet: "{{ __maintenance_fleet }}"
  run_once: true
  register: __maintenance_orders

- name: Roll the change out until it is done or gpufleet_wait ends
  ansible.builtin.include_tasks: passes.yml
