---
- name: Keep the report on gpufleet_report_host
  vars:
    __audit_host: "{{ __audit_checked.settings.gpufleet_report_host }}"
    __audit_top: "{{ __audit_checked.settings.gpufleet_report_host_dir }}"
    __audit_run: "{{ audit_result.generated_at | replace(':', '') }}"
    __audit_steps: "{{ __audit_copied.results | default([]) + [__audit_copied, __audit_linked] }}"
    __audit_troubles: "{{ __audit_steps | select('unreachable') | list + __audit_steps | select('failed') | list }}"
  run_once: true  # noqa: run-once[task]
  block:
    # Ansible would try any name as an address.
    - name: Refuse a host that the inventory lacks
      ansible.builtin.fail:
        msg: "[bad_variable] gpufleet_report_host names {{ __audit_host }}, which is not in the inventory. Remedy: Add it."
      when: __audit_host not in hostvars

    - name: Copy the files
      ansible.builtin.copy:
        src: "{{ item }}"
        dest: "{{ __audit_top }}/{{ __audit_run }}/"
        mode: "0644"
        directory_mode: "0755"
      loop: "{{ audit_result.files.values() | list }}"
      delegate_to: "{{ __audit_host }}"
      register: __audit_copied
      ignore_errors: true
      ignore_unreachable: true

    - name: Point to the newest report on the whole fleet
      ansible.builtin.file:
        src: "{{ __audit_run }}"
        dest: "{{ __audit_top }}/latest"
        state: link
        follow: false
      delegate_to: "{{ __audit_host }}"
      register: __audit_linked
      ignore_errors: true
      ignore_unreachable: true
      when:
        - __audit_copied is success and __audit_copied is reachable
        - ansible_limit is undefined and gpufleet_hosts | default('gpu_nodes', true) == 'gpu_nodes'

    - name: Fail if the report is not there
      ansible.builtin.fail:
        msg: >-
          [report_not_kept] The report cannot be put in {{ __audit_top }} on {{ __audit_host }}:
          {{ __audit_troubles[0].msg | default('no cause was given') | trim }}
          Remedy: Check gpufleet_report_host and gpufleet_report_host_dir, and that this run may log in and write there.
      when: __audit_troubles | length > 0

    - name: Publish where the report is
      ansible.builtin.set_stats:
        data:
          gpufleet_report:
            headline: "{{ audit_result.headline }}"
            kept_at: "{{ __audit_host }}:{{ __audit_top }}/{{ __audit_run }}"
        aggregate: false
