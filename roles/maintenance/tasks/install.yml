---
# For the other roles: installs __maintenance_installation, an Installation from their plan, and starts no service.
- name: Install packages
  block:
    - name: Use the platform's package manager
      ansible.builtin.include_tasks: install_{{ __maintenance_installation.manager }}.yml
  rescue:
    - name: Withdraw the repository, which could break the node's other installations
      ansible.builtin.file:
        path: >-
          {{ __maintenance_apt_source if __maintenance_installation.manager == 'apt'
             else '/etc/yum.repos.d/gpufleet-' ~ __maintenance_installation.name ~ '.repo' }}
        state: absent
      when: __maintenance_installation.repository is not none

    - name: Explain why the packages are not installed
      ansible.builtin.fail:
        msg: >-
          [{{ __maintenance_installation.code }}]
          {{ __maintenance_installation.packages | join(', ') or 'The repository' }} could not be installed:
          {{ ansible_failed_result.msg | default('see above') }}
          Remedy: {{ __maintenance_installation.advice }}
