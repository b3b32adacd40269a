---
- name: Call the module, which waits for no job
  hosts: sliced
  become: true
  gather_facts: false
  tasks:
    - name: Turn MIG off
      gpufleet.htcondor.gpu_mig:
        layout: {all: false}
