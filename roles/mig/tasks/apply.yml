---
- name: Record the MIG layout for the next boot
  gpufleet.htcondor.gpu_mig:
    layout: "{{ __maintenance.settings.mig_layout }}"
    repartition: false
