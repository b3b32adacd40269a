---
# Described in meta/argument_specs.yml.
startd_gpu_enabled: true
startd_gpu_attributes: {}
startd_gpu_discovery_timeout: 120
startd_gpu_health: true
startd_gpu_health_period: 60
startd_gpu_health_checks: []
startd_gpu_admission: all
startd_gpu_share: 1
startd_gpu_exclude: []
startd_gpu_owner_users: []
startd_gpu_owner_groups: []
startd_gpu_grace: "0"
startd_gpu_runtime_attribute: MaxRuntime
startd_gpu_config: ""
