---
- name: Take the node's turn
  block:
    - name: Begin the turn
      ansible.builtin.set_fact:
        __maintenance_survived: false

    - name: Close the node to new jobs
      gpufleet.htcondor.node_removal:
        step: close
        run: "{{ __maintenance_run }}"
        retry: "{{ __maintenance_settings.maintenance_retry }}"
        return_to_service: "{{ __maintenance_settings.maintenance_return_to_service }}"
        evict_after: >-
          {{ __maintenance_course.evict_after if __maintenance_orders.evicts and __maintenance_course.evict_after is not none else omit }}
      register: __maintenance_closed

    - name: Work on the idle node
      when: __maintenance_closed.closed and __maintenance_orders.act[inventory_hostname]
      block:
        # A host that is lost has no later word.
        - name: Count the turn as failed until it has ended
          ansible.builtin.set_fact:
            __maintenance_standing: "{{ __maintenance_standing | combine({'failure': 'It was lost during its turn.'}) }}"

        - name: Remove
          ansible.builtin.import_tasks: remove_work.yml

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
