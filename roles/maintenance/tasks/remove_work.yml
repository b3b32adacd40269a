---
- name: Take the collection off, and leave the node open on the site's own configuration
  gpufleet.htcondor.node_removal:
    step: remove
    run: "{{ __maintenance_run }}"
    retry: "{{ __maintenance_settings.maintenance_retry }}"
    return_to_service: "{{ __maintenance_settings.maintenance_return_to_service }}"
  register: __maintenance_removed

- name: Note what is left
  ansible.builtin.set_fact:
    __maintenance_newer_plan: "{{ __maintenance_removed.plan }}"
