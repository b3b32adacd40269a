---
# What the roles' plans need, before their own steps.
- name: Install the packages for pynvml
  ansible.builtin.include_tasks: install.yml
  vars:
    __maintenance_installation: "{{ __maintenance.plans.support.installation }}"
  when: __maintenance.plans.support.installation is not none

- name: Install the node programs, pynvml and the driver links
  gpufleet.htcondor.node_support:
    pynvml: "{{ __maintenance.plans.support.pynvml_from_pip }}"
    index_url: "{{ __maintenance.settings.startd_gpu_pip_index_url | default(omit, true) }}"
