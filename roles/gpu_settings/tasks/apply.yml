---
- name: Make the GPU settings that disturb no job
  gpufleet.htcondor.node_component:
    name: gpu_settings
    work: "{{ __maintenance.plans.gpu_settings.work }}"
