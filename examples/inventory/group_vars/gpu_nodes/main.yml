---
# The pool. Leave both out for nodes that are already in one.
htcondor_central_manager: cm.example.org
htcondor_token: "{{ vault_pool_token }}"  # from vault.yml in this folder; docs/guides/first-pool.md has the command

# A branch, or a whole version. Without it, a node keeps its driver, or gets the one that suits its cards.
# nvidia_driver_version: "580"

# Apptainer, where the node can get it. Add docker for that too.
container_runtime_engines: [auto]

# A job without a GPU leaves this much for each free GPU.
startd_gpu_reserve_cpus: 2
startd_gpu_reserve_memory: 25%

startd_gpu_runtime_default: 12h
startd_gpu_runtime_max: 7d

startd_gpu_attributes:
  Rack: r12

# How many nodes may be closed at once, and how long one run waits for their jobs.
gpufleet_max_unavailable: 2
gpufleet_wait: 10m
