---
# Described in meta/argument_specs.yml. The gpufleet_* names belong to the whole collection.
gpufleet_hosts: gpu_nodes  # noqa: var-naming[no-role-prefix]
gpufleet_install_packages: true  # noqa: var-naming[no-role-prefix]
gpufleet_wait: 600  # noqa: var-naming[no-role-prefix]
gpufleet_max_unavailable: 10%  # noqa: var-naming[no-role-prefix]
gpufleet_allow_reboot: false  # noqa: var-naming[no-role-prefix]
gpufleet_reboot_if_required: false  # noqa: var-naming[no-role-prefix]
gpufleet_steps: []  # noqa: var-naming[no-role-prefix]
gpufleet_evict_after: never  # noqa: var-naming[no-role-prefix]
gpufleet_backfill: false  # noqa: var-naming[no-role-prefix]
gpufleet_fill: false  # noqa: var-naming[no-role-prefix]
gpufleet_repair: false  # noqa: var-naming[no-role-prefix]
gpufleet_selftest: true  # noqa: var-naming[no-role-prefix]
maintenance_restart: false
maintenance_retry: false
maintenance_return_to_service: false
