---
# Described in meta/argument_specs.yml.
nvidia_driver_minimum_version: []
nvidia_driver_modules: auto
nvidia_driver_build: auto
nvidia_driver_source: auto
nvidia_driver_parameters: {}
nvidia_driver_persistence: true
nvidia_driver_services: [nvidia-dcgm, dcgm-exporter, nvidia-dcgm-exporter]
nvidia_driver_boot_timeout: 180
nvidia_driver_require_way_back: true
