---
# Beside the example inventory's variables: the lab's repositories, and the roles and policies that it leaves off.
nvidia_driver_source: mirror
nvidia_driver_mirror_url: http://mirror.lab/nvidia
nvidia_driver_key_fingerprint: "{{ lab_nvidia_key_fingerprint }}"
mig_layout:
  1: {3g.20gb: 2}
container_runtime_engines: [apptainer, docker]
container_runtime_toolkit_source: none
job_wrappers_environment: {SITE_NOTE: wrapped}
gpufleet_backfill: true
startd_gpu_layout: gpu_and_cpu
startd_gpu_reserve_cpus: 1
startd_gpu_exclude: [T4]
startd_gpu_owner_users: [alice]
startd_gpu_interactive_runtime_max: 3600
startd_gpu_flat_attributes: true
startd_gpu_config: RESERVED_MEMORY = 512
