---
- name: Add the apt repository
  when: __maintenance_installation.repository is not none
  block:
    - name: Make the folder for signing keys
      ansible.builtin.file:
        path: "{{ __maintenance_apt_key | dirname }}"
        state: directory
        mode: "0755"

    - name: Fetch the signing key
      ansible.builtin.get_url:
        url: "{{ __maintenance_repository.key_url }}"
        checksum: "{{ __maintenance_repository.key_checksum | default(omit, true) }}"
        dest: "{{ __maintenance_apt_key }}"
        force: true
        mode: "0644"

    - name: Write the source
      ansible.builtin.template:
        src: apt.sources.j2
        dest: "{{ __maintenance_apt_source }}"
        mode: "0644"

- name: Fetch the package file
  when: __maintenance_installation.package_file is not none
  block:
    - name: Download and check the package file
      ansible.builtin.get_url:
        url: "{{ __maintenance_installation.package_file.url }}"
        checksum: "{{ __maintenance_installation.package_file.checksum }}"
        dest: "{{ __maintenance_deb }}"
        mode: "0644"

    - name: Update the package lists for its dependencies
      ansible.builtin.apt:
        update_cache: true

- name: Install the packages without starting them
  ansible.builtin.apt:
    name: "{{ omit if __maintenance_installation.package_file else __maintenance_installation.packages }}"
    deb: "{{ __maintenance_deb if __maintenance_installation.package_file else omit }}"
    install_recommends: false
    update_cache: "{{ not __maintenance_installation.package_file }}"
    update_cache_retries: 3
    # A conflict must not take away what a job is running in.
    fail_on_autoremove: true
    policy_rc_d: 101
  environment:
    NEEDRESTART_SUSPEND: "1"
  when: __maintenance_installation.packages | length > 0
