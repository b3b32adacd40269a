---
# Reads CONTROLLER_HOST and CONTROLLER_OAUTH_TOKEN from the environment.
- name: Load the templates into AWX
  hosts: localhost
  gather_facts: false
  vars_files:
    - vars/site.yml
    - vars/credential_types.yml
    - vars/surveys.yml
    - vars/job_templates.yml
    - vars/workflows.yml
  tasks:
    - name: Make AWX agree with the files under vars
      gpufleet.htcondor.awx_objects:
        organization: "{{ site_organization }}"
        credential_types: "{{ credential_types }}"
        job_template_defaults: "{{ job_template_defaults }}"
        job_templates: "{{ job_templates }}"
        workflows: "{{ workflows }}"
      register: loaded

    - name: Say what differed
      ansible.builtin.debug:
        msg: "{{ loaded.changes or 'Nothing.' }}"
