---
- name: Collect what a vendor asks for with a returned GPU
  hosts: "{{ gpufleet_hosts | default('gpu_nodes', true) }}"
  become: true
  gather_facts: false
  tasks:
    - name: Check the variables
      gpufleet.htcondor.check_variables:
        only: [gpufleet_gpu, gpufleet_report_dir]
      register: __evidence_checked

    - name: Stop if gpufleet_gpu is not set
      ansible.builtin.fail:
        msg: "[bad_variable] gpufleet_gpu is not set. Remedy: Give the GPU's UUID, PCI address or serial number."
      when: not __evidence_checked.settings.gpufleet_gpu

    - name: Collect the evidence
      gpufleet.htcondor.gpu_evidence:
        gpu: "{{ __evidence_checked.settings.gpufleet_gpu }}"
        dest: "{{ __evidence_checked.settings.gpufleet_report_dir }}"
      register: __evidence

    - name: Show the summary
      ansible.builtin.debug:
        msg: "{{ __evidence.summary }}"
