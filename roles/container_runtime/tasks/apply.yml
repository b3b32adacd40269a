---
- name: Install the missing runtimes
  ansible.builtin.include_role:
    name: gpufleet.htcondor.maintenance
    tasks_from: install
  vars:
    __maintenance_installation: "{{ __container_runtime_installation }}"
  loop: "{{ __maintenance.plans.container_runtime.installations }}"
  loop_control:
    loop_var: __container_runtime_installation
    label: "{{ __container_runtime_installation.name }}"

- name: Build the image by which HTCondor tests SIF files
  gpufleet.htcondor.sif_test_image:
    apptainer: "{{ __maintenance.plans.container_runtime.builds_sif_test }}"
  when: __maintenance.plans.container_runtime.builds_sif_test is not none

- name: Write the CDI spec
  gpufleet.htcondor.cdi_spec:
  when: __maintenance.plans.container_runtime.writes_cdi

- name: Configure and start Docker
  gpufleet.htcondor.docker_daemon:
    settings: "{{ __maintenance.settings.container_runtime_docker_settings }}"
  when: __maintenance.plans.container_runtime.starts_docker

- name: Record the condor user's groups, for a later removal
  gpufleet.htcondor.node_addition:
    name: docker_group
  when: __maintenance.plans.container_runtime.admits_condor

- name: Let the condor user run Docker
  ansible.builtin.user:
    name: condor
    groups: [docker]
    append: true
    create_home: false
  when: __maintenance.plans.container_runtime.admits_condor
