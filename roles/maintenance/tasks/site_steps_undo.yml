---
- name: Undo the steps that the node has begun
  ansible.builtin.import_tasks: site_steps.yml

- name: Record that no step is left to undo
  gpufleet.htcondor.node_component:
    name: site_steps
    step: apply_idle
    run: "{{ __maintenance.run }}"
