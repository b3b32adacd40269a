---
- name: Install HTCondor
  ansible.builtin.include_role:
    name: gpufleet.htcondor.maintenance
    tasks_from: install
  vars:
    __maintenance_installation: "{{ __htcondor_plan.installation }}"
  when: __htcondor_plan.installation is not none

- name: Install the pool credential
  gpufleet.htcondor.pool_credential:
    central_manager: "{{ __htcondor_plan.membership.central_manager }}"
    trust_domain: "{{ __htcondor_plan.membership.trust_domain }}"
    token: "{{ htcondor_token | default(omit, true) }}"
    password: "{{ htcondor_pool_password | default(omit, true) }}"
  when: __htcondor_plan.has_credential

- name: Start HTCondor at boot
  ansible.builtin.systemd_service:
    name: condor
    enabled: true

- name: Open HTCondor's port in the firewall
  gpufleet.htcondor.htcondor_change:
    step: open_port
    central_manager: "{{ __htcondor_plan.membership.central_manager }}"
  when: __htcondor_plan.opens_port

- name: Keep automatic updates from restarting HTCondor
  gpufleet.htcondor.htcondor_change:
    step: guard
    services: "{{ __htcondor_plan.guarded_services }}"
  when: __htcondor_plan.changes_guard

- name: Hold HTCondor, and download the version that is asked for
  gpufleet.htcondor.htcondor_change:
    step: prepare
    version: "{{ __htcondor_plan.version }}"
  when: __htcondor_plan.version is not none
