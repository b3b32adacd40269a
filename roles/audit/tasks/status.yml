---
- name: Show what the collector knows
  vars:
    __audit_settings: "{{ __audit_checked.settings }}"
    __audit_manager: "{{ (__audit_settings.htcondor_central_manager or '') | trim | regex_replace('[,: ].*', '') }}"
    __audit_pool_host: "{{ (__audit_settings.gpufleet_pool_host or __audit_manager) | trim }}"
  run_once: true  # noqa: run-once[task]
  block:
    - name: Check the variables
      gpufleet.htcondor.check_variables:
        only: [gpufleet_pool_host, gpufleet_idle_after, gpufleet_report_dir, htcondor_central_manager]
      register: __audit_checked

    # Ansible would try any name as an address.
    - name: Refuse a host that the inventory lacks
      ansible.builtin.fail:
        msg: >-
          [bad_variable] The collector is asked from gpufleet_pool_host, and
          {{ __audit_pool_host ~ ' is not in the inventory' if __audit_pool_host else 'that is not set' }}.
          Remedy: Set it to a host of the inventory that belongs to the pool, such as an access point.
      when: __audit_pool_host not in hostvars

    - name: Ask the collector
      gpufleet.htcondor.pool_status:
        idle_after: "{{ __audit_settings.gpufleet_idle_after }}"
        dest: "{{ __audit_settings.gpufleet_report_dir }}"
        only_play_hosts: "{{ ansible_limit is defined or gpufleet_hosts | default('gpu_nodes', true) != 'gpu_nodes' }}"
      delegate_to: "{{ __audit_pool_host }}"
      register: __audit_status

    - name: Show the fleet
      ansible.builtin.debug:
        msg: "{{ __audit_status.summary }}"

    - name: Publish the totals
      ansible.builtin.set_stats:
        data:
          gpufleet_status: "{{ __audit_status.totals }}"
        aggregate: false
