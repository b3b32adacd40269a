---
# For the playbooks gpu_offline and gpu_online. Nothing here closes or restarts a node.
- name: Check the variables
  gpufleet.htcondor.check_variables:
    only: [gpufleet_gpu, gpufleet_reason, gpufleet_burn_in]
  register: __startd_gpu_checked

- name: Stop if gpufleet_gpu is not set
  ansible.builtin.fail:
    msg: "[bad_variable] gpufleet_gpu is not set. Remedy: Give the GPU's UUID, PCI address or serial number."
  when: not __startd_gpu_checked.settings.gpufleet_gpu

- name: Set the GPU {{ __startd_gpu_state }}
  gpufleet.htcondor.gpu_service:
    gpu: "{{ __startd_gpu_checked.settings.gpufleet_gpu }}"
    state: "{{ __startd_gpu_state }}"
    reason: "{{ __startd_gpu_checked.settings.gpufleet_reason | default(omit, true) }}"
    burn_in: "{{ __startd_gpu_checked.settings.gpufleet_burn_in | default(omit, true) }}"
  register: startd_gpu_service_result

- name: Say how the GPU is left
  ansible.builtin.debug:
    msg: "{{ startd_gpu_service_result.summary }}"
