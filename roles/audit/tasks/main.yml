---
# Only one task runs for every host: in a large fleet, each such task costs minutes.
- name: Check the report's variables
  gpufleet.htcondor.check_variables:
    only: [gpufleet_report_dir, gpufleet_report_host, gpufleet_report_host_dir, gpufleet_fail_on_findings]
  run_once: true  # noqa: run-once[task]
  register: __audit_checked

- name: Check each host's GPUs, from the PCI bus to the pool
  gpufleet.htcondor.audit_node:
  register: __audit_node
  ignore_errors: true
  ignore_unreachable: true

- name: Report on the fleet
  run_once: true  # noqa: run-once[task]
  block:
    - name: Write the report
      gpufleet.htcondor.audit_report:
        registered: __audit_node
        dest: "{{ __audit_checked.settings.gpufleet_report_dir }}"
      register: audit_result

    - name: Show the summary
      ansible.builtin.debug:
        msg: "{{ audit_result.summary }}"

    - name: Publish the totals and the headline
      ansible.builtin.set_stats:
        data:
          gpufleet_audit: "{{ audit_result.totals }}"
          gpufleet_report:
            headline: "{{ audit_result.headline }}"
        aggregate: false

    - name: Keep the report on another host
      ansible.builtin.include_tasks: keep.yml
      when: __audit_checked.settings.gpufleet_report_host is not none and not ansible_check_mode

    - name: Fail on findings
      ansible.builtin.fail:
        msg: >-
          The fleet has {{ audit_result.totals.findings }} finding(s), and gpufleet_fail_on_findings is set.
          {{ audit_result.files.html }} gives the host, cause and remedy of each.
      when: __audit_checked.settings.gpufleet_fail_on_findings and audit_result.totals.findings > 0
