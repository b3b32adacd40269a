---
- name: Wait for the node's jobs
  gpufleet.htcondor.node_step:
    step: wait
  register: __maintenance

- name: See whether the node is idle
  gpufleet.htcondor.node_step:
    step: observe
  register: __maintenance

- name: Choose the nodes to close next  # noqa: run-once[task]
  gpufleet.htcondor.rollout_pass:
    step: choose
    fleet: "{{ __maintenance_fleet }}"
    settings: "{{ __maintenance.settings }}"
    last: "{{ __maintenance_orders }}"
  run_once: true
  register: __maintenance_orders

- name: Say how far the rollout is  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ __maintenance_orders.lines }}"
  run_once: true
  when: not ansible_check_mode

- name: Load the new lines of startd_gpu_config
  gpufleet.htcondor.node_step:
    step: reconfigure
  register: __maintenance

- name: Reopen the node until it may be closed again
  gpufleet.htcondor.node_step:
    step: queue
  register: __maintenance

- name: Close the node, and change it if it is idle
  ansible.builtin.include_tasks: "{{ __maintenance.phase or 'turn' }}.yml"
  when: __maintenance.phase is not none or inventory_hostname in __maintenance_orders.act
