---
# Described in meta/argument_specs.yml. The gpufleet_* names belong to the whole collection.
gpufleet_report_dir: gpufleet-report  # noqa: var-naming[no-role-prefix]
gpufleet_report_host_dir: /srv/gpufleet-reports  # noqa: var-naming[no-role-prefix]
gpufleet_fail_on_findings: false  # noqa: var-naming[no-role-prefix]
gpufleet_idle_after: 3600  # noqa: var-naming[no-role-prefix]
audit_probe_timeout: 30
