---
# Described in meta/argument_specs.yml.
container_runtime_engines: [auto]
container_runtime_binds: []
container_runtime_docker_settings: {}
container_runtime_apptainer_source: upstream
container_runtime_docker_source: upstream
container_runtime_toolkit_source: upstream
