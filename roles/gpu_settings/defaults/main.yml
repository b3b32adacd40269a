---
# Described in meta/argument_specs.yml.
gpu_settings_power_limit: {}
gpu_settings_locked_clocks: {}
gpu_settings_compute_mode: {}
gpu_settings_ecc: {}
