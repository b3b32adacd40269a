---
__maintenance_fleet: "{{ query('ansible.builtin.inventory_hostnames', gpufleet_hosts | default('gpu_nodes', true)) }}"
__maintenance_goes_on: "{{ __maintenance.active and __maintenance_orders.again }}"
__maintenance_hook_work:
  hook: "{{ __maintenance_hook }}"
  has_after_open: "{{ __maintenance.settings.gpufleet_after_open is not none }}"

# For install.yml.
__maintenance_repository: "{{ __maintenance_installation.repository }}"
__maintenance_apt_key: /etc/apt/keyrings/gpufleet-{{ __maintenance_installation.name }}.asc
__maintenance_apt_source: /etc/apt/sources.list.d/gpufleet-{{ __maintenance_installation.name }}.sources
__maintenance_deb: /var/cache/apt/archives/gpufleet-{{ __maintenance_installation.name }}.deb
__maintenance_rpm_key: /etc/pki/rpm-gpg/gpufleet-{{ __maintenance_installation.name }}
