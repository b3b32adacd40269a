"""Fingerprints a host's variables alike in every release.

A node stores the fingerprint with a change that was rolled back. If an upgrade of the collection altered it, the node
would be closed for that change again.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Collection, Mapping
from typing import Any

from ...module_utils._system.files import digest
from .._components.site_steps.declaration import STEPS, declared_steps
from .variables import check_variables, variable_specs

# These say how a run goes about its work, and not what a node is to be.
_OF_THE_RUN = re.compile(
    r"gpufleet_(?!(allow_reboot|install_packages|selftest|booted_since|reboot_if_required|updated_since|steps)$)\w+"
    r"|(maintenance|audit)_\w+|selftest_runtimes|startd_gpu_(health_checks|metrics_dir)"
)
# Release 0.2.0 counted these whatever their values. Never add one: the others count once they leave their default.
_NAMES_IN_0_2_0 = """
    audit_probe_timeout container_runtime_apptainer_key_fingerprint container_runtime_apptainer_key_url
    container_runtime_apptainer_mirror_url container_runtime_apptainer_package_checksum
    container_runtime_apptainer_package_url container_runtime_apptainer_source container_runtime_binds
    container_runtime_default_image container_runtime_docker_key_fingerprint container_runtime_docker_key_url
    container_runtime_docker_mirror_url container_runtime_docker_settings container_runtime_docker_source
    container_runtime_engines container_runtime_toolkit_key_fingerprint container_runtime_toolkit_key_url
    container_runtime_toolkit_mirror_url container_runtime_toolkit_source gpufleet_allow_reboot gpufleet_expected_gpus
    gpufleet_fail_on_findings gpufleet_install_packages gpufleet_report_host gpufleet_report_host_dir gpufleet_selftest
    htcondor_central_manager htcondor_enable_epel htcondor_key_checksum htcondor_key_url htcondor_mirror_url
    htcondor_package_version htcondor_pool_password htcondor_series htcondor_source htcondor_token htcondor_trust_domain
    job_wrappers_environment job_wrappers_scripts job_wrappers_search_paths mig_layout nvidia_driver_boot_timeout
    nvidia_driver_key_fingerprint nvidia_driver_key_url nvidia_driver_mirror_url nvidia_driver_modules
    nvidia_driver_parameters nvidia_driver_persistence nvidia_driver_require_way_back nvidia_driver_services
    nvidia_driver_source nvidia_driver_version selftest_runtimes selftest_timeout selftest_user startd_gpu_admission
    startd_gpu_attributes startd_gpu_config startd_gpu_discovery_args startd_gpu_discovery_timeout startd_gpu_enabled
    startd_gpu_exclude startd_gpu_extra_properties startd_gpu_flat_attributes startd_gpu_grace startd_gpu_health
    startd_gpu_health_period startd_gpu_interactive_runtime_default startd_gpu_interactive_runtime_max startd_gpu_layout
    startd_gpu_monitoring startd_gpu_owner_groups startd_gpu_owner_users startd_gpu_pip_index_url
    startd_gpu_pynvml_package startd_gpu_reserve_cpus startd_gpu_reserve_memory startd_gpu_runtime_attribute
    startd_gpu_runtime_default startd_gpu_runtime_max startd_gpu_share
"""
_ALWAYS_COUNTED = frozenset(_NAMES_IN_0_2_0.split())
# For those of them whose default has changed since.
_DEFAULTS_IN_0_2_0 = {"container_runtime_engines": ["apptainer"]}


def variable_fingerprint(settings: Mapping[str, Any]) -> str:
    """Changes only with a variable that says what the node is to be, since only such a one may clear a failure."""
    return _fingerprint(settings, [name for name in settings if _OF_THE_RUN.fullmatch(name)])


def former_fingerprint(settings: Mapping[str, Any]) -> str:
    """What release 0.2.0 stored, which also counted the audit's variables."""
    return _fingerprint(
        settings, [name for name in settings if _OF_THE_RUN.fullmatch(name) and name not in _ALWAYS_COUNTED]
    )


@functools.cache
def _defaults() -> dict[str, Any]:
    return check_variables((), str, only=variable_specs())


def _fingerprint(settings: Mapping[str, Any], ignored: Collection[str]) -> str:
    defaults = _defaults()
    counted = {}
    # The paths of their files differ from one controller to the next.
    steps = [[step.name, step.revision] for step in declared_steps(settings)] if settings.get(STEPS) else []
    for name, value in {**settings, STEPS: steps}.items():
        if name not in ignored and value != defaults[name]:
            counted[name] = value
        elif name in _ALWAYS_COUNTED:
            counted[name] = _DEFAULTS_IN_0_2_0.get(name, defaults[name])
    return digest(counted)
