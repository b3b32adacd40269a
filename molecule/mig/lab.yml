---
nodes:
  # Ampere keeps its MIG mode over a reboot, and Hopper does not.
  sliced:
    containers: true
    hardware:
      gpus: [{model: a100}, {model: h100}, {model: t4}]
    vars:
      gpufleet_roles: [mig, startd_gpu, container_runtime, job_wrappers]
      container_runtime_engines: [docker]
      container_runtime_docker_trust_local_images: true
      container_runtime_toolkit_source: none
      mig_layout:
        A100: {3g.20gb: 1, 2g.10gb: 1}
        1: {7g.80gb: 1}
  # Gets the role alone, on a driver that lists no profile yet and a GPU that only a reboot can change.
  guest:
    htcondor: true
    hardware:
      driver: {loaded: "535.230.02"}
      gpus: [{model: a100, passthrough: true}]
    vars:
      gpufleet_roles: [mig]
      gpufleet_allow_reboot: true
      mig_layout:
        all: {3g.20gb: 2}
vars:
  gpufleet_max_unavailable: 100%
