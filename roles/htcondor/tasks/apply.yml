---
- name: Install HTCondor
  ansible.builtin.include_role:
    name: gpufleet.htcondor.maintenance
    tasks_from: install
  vars:
    __maintenance_installation: "{{ __maintenance.plans.htcondor.installation }}"
  when: __maintenance.plans.htcondor.installation is not none

- name: Install the pool credential
  gpufleet.htcondor.pool_credential:
    central_manager: "{{ __maintenance.plans.htcondor.membership.central_manager }}"
    trust_domain: "{{ __maintenance.plans.htcondor.membership.trust_domain }}"
    token: "{{ htcondor_token | default(omit, true) }}"
    password: "{{ htcondor_pool_password | default(omit, true) }}"
  when: __maintenance.plans.htcondor.has_credential

- name: Start HTCondor at boot
  ansible.builtin.systemd_service:
    name: condor
    enabled: true

- name: Open HTCondor's port in the firewall
  gpufleet.htcondor.htcondor_change:
    step: open_port
    central_manager: "{{ __maintenance.plans.htcondor.membership.central_manager }}"
  when: __maintenance.plans.htcondor.opens_port

- name: Keep automatic updates from restarting HTCondor
  gpufleet.htcondor.htcondor_change:
    step: guard
    services: "{{ __maintenance.plans.htcondor.guarded_services }}"
  when: __maintenance.plans.htcondor.changes_guard

- name: Hold HTCondor, and download the version that is asked for
  gpufleet.htcondor.htcondor_change:
    step: prepare
    version: "{{ __maintenance.plans.htcondor.version }}"
  when: __maintenance.plans.htcondor.version is not none
