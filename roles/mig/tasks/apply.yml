---
- name: Install what pynvml needs
  ansible.builtin.include_role:
    name: gpufleet.htcondor.maintenance
    tasks_from: install
  vars:
    __maintenance_installation: "{{ __mig_installation }}"
  loop: "{{ __maintenance.plans.mig.installations }}"
  loop_control:
    loop_var: __mig_installation
    label: "{{ __mig_installation.name }}"

- name: Install pynvml and the node programs
  gpufleet.htcondor.node_support:
    pynvml: "{{ __maintenance.plans.mig.pynvml_from_pip }}"
    index_url: "{{ __maintenance.settings.startd_gpu_pip_index_url | default(omit, true) }}"
  when: __maintenance.plans.mig.installs_support

- name: Record the MIG layout for the next boot
  gpufleet.htcondor.gpu_mig:
    layout: "{{ __maintenance.settings.mig_layout }}"
    repartition: false
  when: __maintenance.plans.mig.records
