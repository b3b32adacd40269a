---
- name: Restart Docker with the merged daemon.json
  gpufleet.htcondor.docker_daemon:
    settings: "{{ __maintenance.settings.container_runtime_docker_settings }}"
    restart: true
    run: "{{ __maintenance.run }}"
