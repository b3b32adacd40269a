---
- name: Install the other version of HTCondor
  gpufleet.htcondor.htcondor_change:
    step: apply
    version: "{{ __maintenance.plans.htcondor.version }}"
    run: "{{ __maintenance.run }}"
