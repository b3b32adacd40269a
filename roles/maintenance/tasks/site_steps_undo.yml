---
- name: Undo those of the site's steps that the node has begun
  ansible.builtin.import_tasks: site_steps.yml

- name: Note on the node that no undo is left
  gpufleet.htcondor.node_component:
    name: site_steps
    step: apply_idle
    run: "{{ __maintenance.run }}"
