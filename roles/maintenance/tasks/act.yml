---
- name: Take the node's turn
  block:
    - name: Begin the turn
      ansible.builtin.set_fact:
        __maintenance_survived: false
        __maintenance_rounds: 0

    - name: Close the node to new jobs
      gpufleet.htcondor.startd_cordon:
        state: closed
        declaration: "{{ __maintenance_course.declaration }}"
        run: "{{ __maintenance_run }}"
        restart: "{{ __maintenance_settings.maintenance_restart }}"
        evict_after: >-
          {{ __maintenance_course.evict_after if __maintenance_orders.evicts and __maintenance_course.evict_after is not none else omit }}
        backfill: "{{ __maintenance_settings.gpufleet_backfill }}"
        due: "{{ inventory_hostname in __maintenance_orders.due }}"
      register: __maintenance_closed

    - name: Work on the idle node
      ansible.builtin.include_tasks: work.yml
      when: __maintenance_closed.closed and __maintenance_orders.act[inventory_hostname]

    - name: Note where that leaves the node
      ansible.builtin.set_fact:
        __maintenance_survived: true
        __maintenance_standing: >-
          {{ __maintenance_standing | gpufleet.htcondor.maintenance_turn(
               __maintenance_course, __maintenance_plan, __maintenance_closed.closed, __maintenance_orders.act[inventory_hostname]) }}
  always:
    - name: Note a failure for the rollout
      ansible.builtin.include_tasks: failed.yml
      when: not __maintenance_survived
