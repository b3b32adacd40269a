---
- name: Set the health check's timer
  gpufleet.htcondor.health_timer:
    period: "{{ __maintenance.plans.startd_gpu.health_period | default(omit, true) }}"
