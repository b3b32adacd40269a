---
- name: Say what the change costs
  ansible.builtin.debug:
    msg: "{{ __maintenance.preview }}"
  when: __maintenance.preview | length > 0

# This goes to all nodes at once.
- name: Do what disturbs no job
  ansible.builtin.include_tasks: "{{ __maintenance.phase }}.yml"
  when: __maintenance.phase is not none

- name: Wait until the node may be closed
  ansible.builtin.include_tasks: rollout.yml
  when: __maintenance.active

- name: Summarize the node
  gpufleet.htcondor.node_step:
    step: conclude
  register: __maintenance

- name: Say how the node is left
  ansible.builtin.debug:
    msg: "{{ __maintenance.result.summary }}"
  when: __maintenance.result is not none
