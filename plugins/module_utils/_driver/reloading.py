"""Brings the loaded module in line with what is on disk, on a node where no job runs."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path

from .._gpu import kernel, loading
from .._system.errors import Problem, RebootNeeded
from .._system.files import read_text, write_atomically
from .._system.process import run_system
from . import kernels, setup, users

# Under /run, since a reboot settles both.
_OWED = Path("/run/gpufleet-driver-reload-owed")
_REFUSED = Path("/run/gpufleet-driver-reload-refused")
MARKS = (_OWED, _REFUSED)
_SERVICE_SECONDS = 900


def note_owed() -> None:
    """For a change that the loaded version does not show. The note also lists the services to start again."""
    if kernel.module_is_loaded() and not _OWED.exists():
        write_atomically(_OWED, "")


def is_owed() -> bool:
    return _OWED.exists()


def was_refused() -> bool:
    return _REFUSED.exists()


def _nothing_owed() -> None:
    _OWED.unlink(missing_ok=True)
    _REFUSED.unlink(missing_ok=True)


def keep_loaded_module() -> None:
    """Once its own files are back. The services that were stopped for the reload could not start beside the others."""
    stopped = (read_text(_OWED) or "").split()
    start_services(module_is_new=False)
    _systemctl("start", *stopped)
    _nothing_owed()


def reload(services: Collection[str]) -> None:
    """Raises RebootNeeded if the old module stays, with its services running again."""
    if not kernel.on_disk_version(60):
        _REFUSED.touch()
        message = f"There is no module for the running kernel, {kernels.running()}."
        raise RebootNeeded(Problem("reboot_needed", message, "Set gpufleet_allow_reboot, or reboot the node."))
    candidates = (setup.PERSISTENCE, setup.FABRIC_MANAGER, *services)
    stopped = sorted({*(read_text(_OWED) or "").split(), *filter(is_active, candidates)})
    modules = loading.loaded_modules()
    write_atomically(_OWED, "\n".join(stopped))
    _systemctl("stop", *stopped)
    refusal = loading.unload()
    if refusal:
        _REFUSED.touch()
        holders = ", ".join(users.lasting_users(())) or "something that cannot be named"
        loading.load(modules)
        _systemctl("start", *stopped)
        raise RebootNeeded(
            Problem(
                "driver_in_use",
                f"The module is kept in use by {holders}: modprobe {refusal.describe()}.",
                "Name its service in nvidia_driver_services, or set gpufleet_allow_reboot.",
            )
        )
    loading.load([name for name in reversed(modules) if name != "nvidia"])
    start_services(module_is_new=True)
    _systemctl("start", *stopped)
    _nothing_owed()


def start_services(module_is_new: bool) -> None:
    """As at boot. A service that fails shows in the checks that follow."""
    _systemctl("reset-failed", setup.PERSISTENCE, setup.FABRIC_MANAGER, setup.UNIT)
    _systemctl("restart", setup.UNIT)
    # Until the next boot, systemd may go by an earlier text of the unit.
    if setup.wants_persistence():
        loading.turn_persistence_on()
    if module_is_new:
        _systemctl("restart", *_following_units())


def _following_units() -> list[str]:
    """Those of ours that start after the driver's unit. They make again what a new module lacks."""
    follows = re.compile(rf"^After=.*{re.escape(setup.UNIT)}", re.MULTILINE)
    units = setup.UNIT_FILE.parent.glob("gpufleet-*.service")
    return sorted(unit.name for unit in units if follows.search(read_text(unit) or ""))


def is_active(service: str) -> bool:
    return run_system("systemctl", "is-active", "--quiet", "--", service).ok


def _systemctl(verb: str, *units: str) -> None:
    if units:
        run_system("systemctl", verb, "--", *units, timeout=_SERVICE_SECONDS)
