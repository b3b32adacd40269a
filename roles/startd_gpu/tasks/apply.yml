---
- name: Install what pynvml needs
  when: __maintenance.plans.startd_gpu.packages | length > 0
  block:
    - name: Install packages with apt
      ansible.builtin.apt:
        name: "{{ __maintenance.plans.startd_gpu.packages }}"
        install_recommends: false
        update_cache: true
      environment:
        # Otherwise Ubuntu restarts services after the install, and HTCondor's jobs with them.
        NEEDRESTART_SUSPEND: "1"
      when: __maintenance.plans.startd_gpu.uses_apt

    - name: Install packages with dnf
      ansible.builtin.dnf:
        name: "{{ __maintenance.plans.startd_gpu.packages }}"
        state: present
      when: not __maintenance.plans.startd_gpu.uses_apt
  rescue:
    - name: Explain why pynvml is not installed
      ansible.builtin.fail:
        msg: >-
          [pynvml_unavailable] {{ __maintenance.plans.startd_gpu.packages | join(', ') }} could not be installed:
          {{ ansible_failed_result.msg | default('see above') }}
          Remedy: Check the node's package sources, or put nvidia-ml-py in its image.

- name: Install the discovery guard, pynvml and the driver links
  gpufleet.htcondor.node_support:
    pynvml: "{{ __maintenance.plans.startd_gpu.pynvml_from_pip }}"
    index_url: "{{ __maintenance.settings.startd_gpu_pip_index_url | default(omit, true) }}"
  when: __maintenance.plans.startd_gpu.needs_support

- name: Set the health check's timer
  gpufleet.htcondor.health_timer:
    period: "{{ __maintenance.plans.startd_gpu.health_period | default(omit, true) }}"
  when: __maintenance.plans.startd_gpu.changes_timer
