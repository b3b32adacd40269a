---
- name: Plan the startd's GPU configuration
  ansible.builtin.set_fact:
    __maintenance_plans: "{{ __maintenance_plans | combine({'startd_gpu': __startd_gpu_plan | combine(__startd_gpu_files)}) }}"
  vars:
    __startd_gpu_plan: "{{ __maintenance_observed.node | gpufleet.htcondor.startd_gpu_plan(__maintenance_checked.settings) }}"
    __startd_gpu_files:
      files:
        extra.conf: "{{ lookup('ansible.builtin.template', 'extra.conf.j2') }}"
        startd.conf: "{{ lookup('ansible.builtin.template', 'startd.conf.j2') }}"
