---
# One deadline, so that nodes which queue for a fork do not each wait in full.
- name: Wait for jobs
  gpufleet.htcondor.rollout_info:
    run: "{{ __maintenance_run }}"
    wait: "{{ __maintenance_orders.wait_until - now().timestamp() }}"
  when: __maintenance_orders.wait_until > 0 and __maintenance_standing.closed_since is not none

- name: Observe
  gpufleet.htcondor.rollout_info:
    run: "{{ __maintenance_run }}"
    ask_collector: "{{ __maintenance_orders.limited }}"
  register: __maintenance_seen

- name: Note what was seen
  ansible.builtin.set_fact:
    __maintenance_standing: "{{ __maintenance_standing | combine(__maintenance_seen.status, __maintenance_of_this_run) }}"
  vars:
    # One expression, or ansible-core 2.16 turns the values into text. Check mode has not cleared an old failure.
    __maintenance_of_this_run: >-
      {{ {'pass': __maintenance_orders.number,
          'max_unavailable': __maintenance_settings.gpufleet_max_unavailable,
          'evict_after': __maintenance_course.evict_after,
          'failure': __maintenance_standing.failure | default(none)} }}

- name: Choose  # noqa: run-once[task]
  gpufleet.htcondor.rollout_pass:
    step: choose
    fleet: "{{ __maintenance_fleet }}"
    settings: "{{ __maintenance_settings }}"
    last: "{{ __maintenance_orders }}"
  run_once: true
  register: __maintenance_orders

- name: Show the progress
  ansible.builtin.import_tasks: progress.yml
  vars:
    __maintenance_progress: "{{ __maintenance_orders }}"

- name: Act
  ansible.builtin.include_tasks: "{{ 'remove_act.yml' if __maintenance_removes is defined else 'act.yml' }}"
  when: inventory_hostname in __maintenance_orders.act
