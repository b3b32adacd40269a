"""One look at a node, from which every role plans its changes."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Mapping
from typing import Any

from .._components import registry
from .._components.footprint import Look
from .._condor import daemons, installation
from .._condor.config import Config
from .._condor.gpu_ids import offline_aliases
from .._condor.traps import find_traps
from .._condor.version import installed_version
from .._gpu.model import GpuReport
from .._gpu.survey import survey
from .._health import gpu_record
from .._installation.credentials import installed_security
from .._maintenance import config_files, state
from .._maintenance.assessment import PROBE_SECONDS
from .._maintenance.staging import site_config
from .._system import distribution
from . import policy_report


def observe(options: Mapping[str, Any]) -> dict[str, Any]:
    """Takes the options of node_info."""
    hardware, policy = survey(PROBE_SECONDS), options["policy"]
    site = site_config(policy["raw_lines"] if policy else "") if installation.is_complete() else None
    closure = state.load().closure
    node = {
        "now": time.time(),
        "idle_work": bool(closure and closure.idle_work),
        "undoing": bool(closure and closure.undoing),
        "platform": distribution.describe(),
        "gpu": dataclasses.asdict(hardware),
        "cards": [dataclasses.asdict(card) for card in gpu_record.remember(gpu_record.load(), hardware, 0)],
        "htcondor": _htcondor(site, options["knobs"], hardware) | policy_report.observe(site, policy) if site else None,
        "files": sorted(config_files.read_installed(config_files.DECLARABLE)),
        "components": {
            name: dataclasses.asdict(footprint.observe(Look(site, hardware, asked or {})))
            for name, asked in options["components"].items()
            for footprint in [registry.named(name)]
            if footprint.observe and not footprint.top_level
        },
    }
    for footprint in registry.FOOTPRINTS:
        if footprint.observe and footprint.top_level:
            node.update(footprint.observe(Look(site, hardware, options)))
    return node


def _htcondor(site: Config, more_knobs: list[str], hardware: GpuReport) -> dict[str, Any]:
    version = installed_version(site)
    knobs = [knob for footprint in registry.FOOTPRINTS for knob in footprint.knobs]
    return {
        "version": str(version) if version else None,
        "starts_at_boot": daemons.starts_at_boot(),
        "security": installed_security(),
        "site_settings": {
            name: dataclasses.asdict(setting)
            for name in (*knobs, *more_knobs)
            for setting in [site.get(name)]
            if setting
        },
        "offline_aliases": offline_aliases(site, hardware),
        "traps": [dataclasses.asdict(trap) for trap in find_traps(site)],
    }
