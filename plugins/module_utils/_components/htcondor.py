"""The htcondor role on a node: HTCondor's package, its guard against updates, its ports and its credential."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._installation import condor_upgrade, firewall, update_guard
from .._maintenance import state
from .._packages.model import Installed
from .._system import originals, paths
from .footprint import Footprint, Look
from .leftovers import Holds, Leftovers, Part, Stage, present, recorded_holds

_TOKENS = "/etc/condor/tokens.d"


def _observe(look: Look) -> dict[str, Any]:
    central_manager = look.options["central_manager"]
    wants_package = look.options["htcondor_package"] or state.load().closure
    return {
        "htcondor_package": condor_upgrade.observe() if wants_package else None,
        "update_guard": update_guard.observe() if look.site else None,
        "closed_ports": firewall.observe(central_manager) if look.site and central_manager else [],
    }


def _leftovers(found: Leftovers) -> None:
    guard = present(paths.NEEDRESTART, paths.MASTER_SETTINGS)
    found.add_files(Part(Stage.HOST, "let updates restart HTCondor again", guard, update_guard.remove_files))
    ports = ", ".join(dict.fromkeys(map(firewall.describe, firewall.opened())))
    if ports:
        # A job's access point could not reconnect.
        found.parts.append(Part(Stage.HOST, f"close {ports}", action=firewall.close_opened, disturbs=True))
    tokens = Path((found.site and found.site.value("SEC_TOKEN_SYSTEM_DIRECTORY")) or _TOKENS)
    files = sorted([*tokens.glob("00-gpufleet-*.token"), *paths.CONFIG_DIR.glob("*.password")])
    found.add_files(Part(Stage.CREDENTIALS, "remove the pool credential", files, disturbs=True, outdates_startd=True))


def _holds(held: Mapping[str, Installed]) -> Holds:
    ours, others = recorded_holds(originals.HTCONDOR_HOLDS, {"condor"} & set(held))
    return Holds(ours | (set(update_guard.our_holds()) & set(held)), others)


FOOTPRINT = Footprint(
    "htcondor",
    _observe,
    top_level=True,
    knobs=("DAEMON_LIST",),
    undo=condor_upgrade.undo,
    # It stops HTCondor, whose daemons then keep no GPU open for the others.
    undo_first=True,
    confirm=condor_upgrade.confirm,
    leftovers=_leftovers,
    holds=_holds,
)
