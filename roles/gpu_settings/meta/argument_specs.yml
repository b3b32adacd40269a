---
argument_specs:
  main:
    short_description: Set the power limit, clocks, compute mode and ECC mode of GPUs
    description:
      - Checks the settings against the GPUs, makes them through NVML, and makes them again at boot.
      - Each variable takes one value for all GPUs, or a mapping. Its keys are V(all), words of a model's name such as
        V(A100), a PCI address in quotes, or a UUID. The value V(unmanaged) leaves a GPU alone.
      - A setting that is no longer declared goes back to what it was.
      - Installs C(pynvml) as the C(startd_gpu) role does, from C(startd_gpu_pip_index_url) or C(startd_gpu_pynvml_package).
    options:
      gpu_settings_power_limit:
        description: Watts such as V(250W), a share of the GPU's default such as V(80%), or V(default). It waits for no job.
        type: raw
        default: {}
      gpu_settings_locked_clocks:
        description: The graphics clock in megahertz, such as V(1410) or V(1200-1410), or V(off). It waits for the node's jobs.
        type: raw
        default: {}
      gpu_settings_compute_mode:
        description: V(default), or V(exclusive_process) for one process on each GPU. It waits for the node's jobs.
        type: raw
        default: {}
      gpu_settings_ecc:
        description: V(on) or V(off). It takes a reboot, which stays owed without C(gpufleet_allow_reboot).
        type: raw
        default: {}
