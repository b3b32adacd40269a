"""One look at a node, from which every role plans its changes."""

from __future__ import annotations

import dataclasses
import importlib.util
import time
from collections.abc import Mapping
from typing import Any

from .._condor import daemons, installation
from .._condor.config import Config
from .._condor.gpu_ids import offline_aliases
from .._condor.traps import find_traps
from .._condor.version import installed_version
from .._containers import containers
from .._driver import observation as driver
from .._gpu.model import GpuReport
from .._gpu.survey import survey
from .._health import gpu_record, health_report
from .._installation import condor_upgrade, firewall, update_guard
from .._installation.credentials import installed_security
from .._maintenance import config_files, state
from .._maintenance.assessment import PROBE_SECONDS
from .._maintenance.staging import site_config
from .._mig import mig
from .._support.driver_links import plan_links
from .._support.programs import installed_fingerprint
from .._support.pynvml_wheel import has_pynvml
from .._system import distribution
from . import policy_report

# The site's settings that planning builds on.
_SITE_KNOBS = (
    "MACHINE_RESOURCE_INVENTORY_GPUs",
    "MACHINE_RESOURCE_NAMES",
    "ENVIRONMENT_FOR_AssignedGPUs",
    "GPU_DISCOVERY_EXTRA",
    "STARTD_DETECT_GPUS",
    "STARTD_ATTRS",
    "DAEMON_LIST",
    *containers.SITE_KNOBS,
)


def observe(
    more_knobs: list[str],
    docker_settings: dict[str, Any] | None = None,
    driver_services: list[str] | None = None,
    condor_package: bool = False,
    policy: Mapping[str, Any] | None = None,
    central_manager: str | None = None,
) -> dict[str, Any]:
    links, hardware = plan_links(), survey(PROBE_SECONDS)
    site = site_config(policy["raw_lines"] if policy else "") if installation.is_complete() else None
    closure = state.load().closure
    return {
        "now": time.time(),
        "idle_work": bool(closure and closure.idle_work),
        "undoing": bool(closure and closure.undoing),
        "platform": distribution.describe(),
        "gpu": dataclasses.asdict(hardware),
        "cards": [dataclasses.asdict(card) for card in gpu_record.remember(gpu_record.load(), hardware, 0)],
        "driver": None if driver_services is None else driver.observe(hardware, driver_services),
        "htcondor": _htcondor(site, more_knobs, hardware) | policy_report.observe(site, policy) if site else None,
        "htcondor_package": condor_upgrade.observe() if condor_package or closure else None,
        "update_guard": update_guard.observe() if site else None,
        "closed_ports": firewall.observe(central_manager) if site and central_manager else [],
        "files": sorted(config_files.read_installed(config_files.DECLARABLE)),
        "python": {"has_pynvml": has_pynvml(), "has_pip": importlib.util.find_spec("pip") is not None},
        "containers": containers.observe(site, hardware, docker_settings),
        "mig": mig.observe(),
        "health": health_report.observe(site, hardware),
        "programs": installed_fingerprint(),
        "driver_links": {"done": links.is_done, "problem": links.problem and dataclasses.asdict(links.problem)},
    }


def _htcondor(site: Config, more_knobs: list[str], hardware: GpuReport) -> dict[str, Any]:
    version = installed_version(site)
    return {
        "version": str(version) if version else None,
        "starts_at_boot": daemons.starts_at_boot(),
        "security": installed_security(),
        "site_settings": {
            name: dataclasses.asdict(setting)
            for name in (*_SITE_KNOBS, *more_knobs)
            for setting in [site.get(name)]
            if setting
        },
        "offline_aliases": offline_aliases(site, hardware),
        "traps": [dataclasses.asdict(trap) for trap in find_traps(site)],
    }
