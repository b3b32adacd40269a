---
- name: Install and load the driver
  gpufleet.htcondor.driver_change:
    step: apply
    work: "{{ __maintenance.plans.nvidia_driver.work }}"
    run: "{{ __maintenance.run }}"
