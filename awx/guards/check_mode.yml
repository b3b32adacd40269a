---
- name: Require check mode
  hosts: "{{ gpufleet_hosts | default('gpu_nodes', true) }}"
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Stop unless the job type is Check  # noqa: run-once[task]
      ansible.builtin.fail:
        msg: >-
          [check_mode_missing] This job's type is Run, so the plan would be carried out.
          Remedy: Set the template's job type to Check.
      when: not ansible_check_mode
      run_once: true
