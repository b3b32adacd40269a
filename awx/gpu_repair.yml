---
- name: Repair the GPUs that have failed
  ansible.builtin.import_playbook: gpufleet.htcondor.gpu_repair
