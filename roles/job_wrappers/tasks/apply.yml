---
# All of this is in place before maintenance installs the configuration that names it.
- name: Install the scripts
  ansible.builtin.copy:
    dest: "{{ item.key }}"
    content: "{{ item.value }}"
    owner: root
    group: root
    mode: "0755"
  loop: "{{ __maintenance.plans.job_wrappers.scripts | dict2items }}"
  loop_control:
    label: "{{ item.key }}"

- name: Install the links
  ansible.builtin.file:
    path: "{{ item.key }}"
    src: "{{ item.value }}"
    state: link
    follow: false
    force: true
  loop: "{{ __maintenance.plans.job_wrappers.links | dict2items }}"

- name: Look for the library that lets condor_ssh_to_job into accounts without a shell
  ansible.builtin.stat:
    path: "{{ item }}"
    get_checksum: false
  loop: "{{ __maintenance.plans.job_wrappers.ssh_library }}"
  register: __job_wrappers_library

- name: Link that library to where HTCondor looks for it
  when: __job_wrappers_library.results | default([]) | map(attribute='stat.exists') | list == [true, false]
  block:
    - name: Record the link, for a later removal
      gpufleet.htcondor.node_addition:
        name: ssh_library_link

    - name: Make the link
      ansible.builtin.file:
        src: "{{ __maintenance.plans.job_wrappers.ssh_library | first }}"
        path: "{{ __maintenance.plans.job_wrappers.ssh_library | last }}"
        state: link
        follow: false
