---
- name: Start the clock  # noqa: run-once[task]
  gpufleet.htcondor.rollout_pass:
    step: begin
    fleet: "{{ __maintenance_fleet }}"
  run_once: true
  register: __maintenance_orders

- name: Make passes until the work is done or the wait ends
  ansible.builtin.include_tasks: passes.yml
