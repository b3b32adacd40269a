---
- name: Make the MIG slices
  gpufleet.htcondor.gpu_mig:
    layout: "{{ __maintenance.settings.mig_layout }}"
    run: "{{ __maintenance.run }}"
