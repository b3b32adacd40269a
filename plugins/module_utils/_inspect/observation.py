"""One look at a node, from which every role plans its changes."""

from __future__ import annotations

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
from .._protocol.observation import HTCondor, Observation
from .._system import distribution
from . import policy_report


def observe(options: Mapping[str, Any]) -> Observation:
    """Takes the options of node_info."""
    hardware, policy = survey(PROBE_SECONDS), options["policy"]
    site = site_config(policy["raw_lines"] if policy else "") if installation.is_complete() else None
    closure, now = state.load().closure, time.time()
    top_level: dict[str, Any] = {}
    for footprint in registry.FOOTPRINTS:
        if footprint.observe and footprint.top_level:
            top_level.update(footprint.observe(Look(site, hardware, options)))
    return Observation(
        now=now,
        idle_work=bool(closure and closure.idle_work),
        undoing=bool(closure and closure.undoing),
        platform=distribution.describe(),
        gpu=hardware,
        cards=gpu_record.remember(gpu_record.load(), hardware, 0),
        htcondor=_htcondor(site, options["knobs"], hardware, policy) if site else None,
        files=sorted(config_files.read_installed(config_files.DECLARABLE)),
        components={
            name: footprint.observe(Look(site, hardware, asked or {}))
            for name, asked in options["components"].items()
            for footprint in [registry.named(name)]
            if footprint.observe and not footprint.top_level
        },
        **top_level,
    )


def _htcondor(site: Config, more_knobs: list[str], hardware: GpuReport, policy: Mapping[str, Any] | None) -> HTCondor:
    version = installed_version(site)
    knobs = [knob for footprint in registry.FOOTPRINTS for knob in footprint.knobs]
    found = HTCondor(
        version=str(version) if version else None,
        starts_at_boot=daemons.starts_at_boot(),
        security=installed_security(),
        site_settings={name: setting for name in (*knobs, *more_knobs) for setting in [site.get(name)] if setting},
        offline_aliases=offline_aliases(site, hardware),
        traps=list(find_traps(site)),
    )
    return policy_report.with_policy(found, site, policy["ask_negotiator"]) if policy else found
