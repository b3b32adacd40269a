"""Keeps automatic updates from restarting the services that jobs run in.

Packages are held, which unattended-upgrades, dnf-automatic and a plain upgrade all respect. Two files stop the restarts
that follow other changes: needrestart's after a library's update, and the master's own on a new binary.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._condor import daemons
from .._maintenance import preflight, state
from .._maintenance.config_files import HEADER
from .._packages.managers import find_manager, needed_to_hold
from .._packages.model import Installed, Manager, upstream
from .._protocol.observation import UpdateGuard
from .._system import originals, paths
from .._system.files import read_text, write_atomically

HTCONDOR, DOCKER = "htcondor", "docker"
# Also read by apt, so only what POSIX has.
HTCONDOR_FAMILY = "condor|classad"
_DOCKER_DAEMONS = r"docker-ce|docker\.io|moby-engine|containerd(\.io)?"
# Jobs on NVSwitches fail when the fabric manager restarts.
_UNITS = {HTCONDOR: ("condor", "nvidia-fabricmanager", "nvidia-persistenced"), DOCKER: ("docker", "containerd")}
_NO_SELF_RESTART = "MASTER_NEW_BINARY_RESTART = NEVER\n"


def observe() -> UpdateGuard:
    """What `is_in_place` needs to judge any choice of services."""
    manager = find_manager()
    installed = manager.installed() if manager else {}
    packages = guarded_packages(installed)
    return UpdateGuard(
        files={str(path): read_text(path) for path in _files(())},
        packages=packages,
        held=sorted(name for names in packages.values() for name in names if installed[name].held),
        ours=our_holds(),
        needed_to_hold=needed_to_hold(manager, installed) if manager else [],
    )


def is_in_place(observed: UpdateGuard, services: Collection[str]) -> bool:
    return _guarded(observed, services) == observed


def guard(services: Collection[str], check_mode: bool) -> dict[str, Any]:
    """With no services, takes the guard away."""
    with state.locked_unless(check_mode), contextlib.nullcontext() if check_mode else state.locked(paths.PACKAGE_LOCK):
        before = observe()
        after = _guarded(before, services)
        if before != after and not check_mode:
            _set_holds(before.ours, after.ours)
            _set_files(services)
    return {"changed": before != after, "diff": {"before": _shown(before), "after": _shown(after)}}


def our_holds() -> list[str]:
    record = originals.load(originals.UPDATE_HOLDS)
    return list(record["held"]) if record else []


def hold_again(manager: Manager) -> None:
    """After a change of packages, which releases those that it replaces."""
    manager.hold(sorted(set(our_holds()) & set(manager.installed())))


def remove_files() -> None:
    _set_files(())


def guarded_packages(installed: Mapping[str, Installed]) -> dict[str, list[str]]:
    """HTCondor's parts need each other's very version, and dnf gives up on all updates if only some are locked."""
    version = upstream(installed["condor"].version) if "condor" in installed else None
    family = (name for name in installed if re.search(HTCONDOR_FAMILY, name))
    return {
        HTCONDOR: sorted(name for name in family if upstream(installed[name].version) == version),
        DOCKER: sorted(name for name in installed if re.fullmatch(_DOCKER_DAEMONS, name)),
    }


def _guarded(observed: UpdateGuard, services: Collection[str]) -> UpdateGuard:
    wanted = {name for service in services for name in observed.packages[service]}
    theirs = set(observed.held) - set(observed.ours)
    files = {str(path): text for path, text in _files(services).items()}
    return replace(observed, files=files, held=sorted(wanted | theirs), ours=sorted(wanted - theirs))


def _shown(found: UpdateGuard) -> dict[str, Any]:
    return {"files": found.files, "held": found.held, "ours": found.ours}


def _files(services: Collection[str]) -> dict[Path, str | None]:
    units = "|".join(unit for service in sorted(services) for unit in _UNITS[service])
    return {
        paths.NEEDRESTART: f"{HEADER}$nrconf{{override_rc}}{{qr(^({units})\\.service$)}} = 0;\n" if services else None,
        paths.MASTER_SETTINGS: HEADER + _NO_SELF_RESTART if HTCONDOR in services else None,
    }


def _set_holds(before: list[str], after: list[str]) -> None:
    manager = find_manager()
    if not manager or not (before or after):
        return
    installed = manager.installed()
    originals.note_holds(originals.HTCONDOR_HOLDS, installed)
    originals.note(originals.UPDATE_HOLDS, held=sorted({*before, *after}))
    manager.release(sorted((set(before) - set(after)) & set(installed)))
    manager.hold(after)
    originals.note(originals.UPDATE_HOLDS, held=after)


def _set_files(services: Collection[str]) -> None:
    files = _files(services)
    is_new = files[paths.MASTER_SETTINGS] not in (None, read_text(paths.MASTER_SETTINGS))
    if is_new and not daemons.master_stops_daemons_at_reconfig():
        if daemons.find_daemons().startd:
            # The master passes a reconfig on.
            preflight.require_safe_reconfig({})
        # Without the header until the master has been told, so that a run that is cut short here is repeated.
        write_atomically(paths.MASTER_SETTINGS, _NO_SELF_RESTART)
        daemons.reconfigure(daemons.find_daemons().master)
    for path, text in files.items():
        if text is None:
            path.unlink(missing_ok=True)
        else:
            write_atomically(path, text)
    # They are empty only where needrestart is not installed.
    with contextlib.suppress(OSError):
        paths.NEEDRESTART.parent.rmdir()
        paths.NEEDRESTART.parent.parent.rmdir()
