---
- name: Check, repair and test single GPUs
  gpufleet.htcondor.node_component:
    name: gpu_care
    step: "{{ 'apply_idle' if __maintenance.next == 'work' else 'apply' }}"
    work: "{{ __maintenance.plans.gpu_care.work }}"
    run: "{{ __maintenance.run }}"
