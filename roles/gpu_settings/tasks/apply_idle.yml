---
- name: Change the GPUs' settings
  gpufleet.htcondor.node_component:
    name: gpu_settings
    step: apply_idle
    work: "{{ __maintenance.plans.gpu_settings.work }}"
    run: "{{ __maintenance.run }}"
