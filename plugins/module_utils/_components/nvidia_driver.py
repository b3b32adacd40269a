"""The nvidia_driver role on a node: the driver's packages, its settings and its unit for boot."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._driver import bridge, change, family, kernel_holds, observation, reloading, setup
from .._packages.model import Installed
from .._system import originals
from .._system.errors import Problem
from .._system.files import read_text
from .footprint import Footprint, Look
from .leftovers import Holds, Leftovers, Part, Stage, present, recorded_holds, stop_units

_MODPROBE_FOLDERS = (setup.NOUVEAU.parent, Path("/usr/lib/modprobe.d"))


def _observe(look: Look) -> dict[str, Any]:
    services = look.options["driver_services"]
    return {"driver": None if services is None else observation.observe(look.hardware, services)}


def _leftovers(found: Leftovers) -> None:
    _find_unit(found)
    _find_module_settings(found)


def _find_unit(found: Leftovers) -> None:
    files = present(setup.UNIT_LINK, setup.UNIT_FILE, bridge.AT_BOOT, *reloading.MARKS)
    what = "remove the unit that readies the driver at boot"
    found.add_files(Part(Stage.UNITS, what, files, functools.partial(stop_units, setup.UNIT)))
    if setup.UNIT_FILE in files:
        message = "At the next boot HTCondor no longer waits for the driver, its device files and its services."
        remedy = f"Enable {setup.PERSISTENCE}, and {setup.FABRIC_MANAGER} on a node with NVSwitches."
        if bridge.AT_BOOT in files:
            remedy += f" List {' and '.join(bridge.MODULES)} in a file in {bridge.AT_BOOT.parent}."
        found.notes.append(Problem("boot_left_to_site", message, remedy))


def _find_module_settings(found: Leftovers) -> None:
    what = "remove the driver's parameters, as from its next load"
    found.add_files(Part(Stage.SETTINGS, what, present(setup.OPTIONS), functools.partial(setup.write_options, None)))
    others = [path for folder in _MODPROBE_FOLDERS for path in folder.glob("*.conf") if path != setup.NOUVEAU]
    if any(re.search(r"^\s*blacklist\s+nouveau\b", read_text(path) or "", re.MULTILINE) for path in others):
        what = "remove our blacklisting of nouveau, since another file blacklists it too"
        found.add_files(Part(Stage.SETTINGS, what, present(setup.NOUVEAU)))
    elif setup.NOUVEAU.exists():
        message = f"{setup.NOUVEAU} stays, since nothing else keeps nouveau from taking the cards at boot."
        found.notes.append(Problem("left_in_place", message, "Delete it when you uninstall the driver."))


def _holds(held: Mapping[str, Installed]) -> Holds:
    ours, others = recorded_holds(originals.DRIVER_HOLDS, set(family.members(held)))
    return Holds(ours | kernel_holds.releasable(held), others)


FOOTPRINT = Footprint(
    "nvidia_driver",
    _observe,
    top_level=True,
    undo=change.undo,
    confirm=change.confirm,
    leftovers=_leftovers,
    holds=_holds,
)
