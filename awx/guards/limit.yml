---
# AWX can ask for a limit, but cannot require one.
- name: Require a limit
  hosts: "{{ gpufleet_hosts | default('gpu_nodes', true) }}"
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Stop if the job has no limit  # noqa: run-once[task]
      ansible.builtin.fail:
        msg: >-
          [limit_missing] This job has no limit, so it would act on every GPU node.
          Remedy: Name the hosts under Limit, or write all.
      when: ansible_limit | default('', true) | trim == ''
      run_once: true
