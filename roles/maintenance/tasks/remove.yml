---
# As main.yml, with the removal as the change. No role plans, since all that any of them has left goes.
- name: Do all that needs no closed node
  block:
    - name: Start with no standing
      ansible.builtin.set_fact:
        __maintenance_standing: {}
        __maintenance_orders: {queue: {}}
        __maintenance_newer_plan: {}

    - name: Check the variables
      gpufleet.htcondor.check_variables:
      register: __maintenance_checked

    - name: Find what the collection has left, and check the site's own configuration
      gpufleet.htcondor.node_removal:
        step: remove
        retry: "{{ __maintenance_settings.maintenance_retry }}"
        return_to_service: "{{ __maintenance_settings.maintenance_return_to_service }}"
      check_mode: true
      register: __maintenance_assessed
      changed_when: ansible_check_mode and __maintenance_assessed.changed

    - name: Set the course
      ansible.builtin.set_fact:
        __maintenance_course: "{{ __maintenance_settings | gpufleet.htcondor.maintenance_removal }}"
        __maintenance_run: "{{ __maintenance_assessed.plan.status.now }}"

    - name: Say what it costs
      ansible.builtin.debug:
        msg: "{{ __maintenance_course | gpufleet.htcondor.maintenance_preview(__maintenance_assessed) }}"

    - name: Remove at once what no job can be using
      ansible.builtin.include_tasks: remove_work.yml
      when: not ansible_check_mode and __maintenance_plan.changes | length > 0 and __maintenance_plan.cost != 'restart'

    - name: Note where the node stands
      ansible.builtin.set_fact:
        __maintenance_standing: "{{ __maintenance_course | gpufleet.htcondor.maintenance_standing(__maintenance_plan) }}"
  always:
    - name: Note a failure for the rollout
      ansible.builtin.include_tasks: failed.yml
      when: __maintenance_standing | length == 0

- name: Roll out what needs closed nodes
  ansible.builtin.include_tasks: rollout.yml
  when: __maintenance_standing.outcome == 'active'

- name: Report
  ansible.builtin.import_tasks: report.yml
  when: not ansible_check_mode
