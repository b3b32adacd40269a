---
- name: Converge the nodes of containers
  ansible.builtin.import_playbook: ../containers/converge.yml
  vars:
    gpufleet_hosts: containers_nodes

- name: Converge the nodes of health
  ansible.builtin.import_playbook: ../health/converge.yml
  vars:
    gpufleet_hosts: health_nodes

- name: Converge the nodes of maintenance
  ansible.builtin.import_playbook: ../maintenance/converge.yml
  vars:
    gpufleet_hosts: maintenance_nodes

- name: Converge the nodes of intervals
  ansible.builtin.import_playbook: ../intervals/converge.yml
  vars:
    gpufleet_hosts: intervals_nodes
