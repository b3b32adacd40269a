---
nodes:
  # Has both runtimes from its image, and a Docker that runs without CDI.
  gpu1:
    containers: true
    hardware:
      gpus: [{model: a100, count: 4}]
      shuffle_minors: true
    vars:
      gpufleet_install_packages: false
      container_runtime_binds: ["/etc/lab:/site:ro"]
      container_runtime_docker_shm_size: 5 GB
      job_wrappers_environment: {SITE_NOTE: "it's $HOME; `id`"}
      job_wrappers_search_paths: {PATH: [/opt/site/bin]}
  # Gets both from the role.
  fresh:
    htcondor: true
    hardware:
      gpus: [{model: t4}, {model: a100, mig: {instances: [3g.20gb, 1g.5gb]}}]
    vars:
      container_runtime_default_image: /opt/lab/images/sandbox
      container_runtime_docker_shm_size: 50%
      container_runtime_docker_source: distribution
      container_runtime_toolkit_source: none
      container_runtime_apptainer_source: mirror
      container_runtime_apptainer_mirror_url: http://mirror.lab/apptainer
      container_runtime_apptainer_key_url: http://mirror.lab/apptainer/key.asc
      container_runtime_apptainer_key_fingerprint: "{{ lab_apptainer_key_fingerprint }}"
vars:
  container_runtime_engines: [apptainer, docker]
  container_runtime_docker_trust_local_images: true
  gpufleet_max_unavailable: 100%
