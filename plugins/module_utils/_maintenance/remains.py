"""Finds what the collection has put on a node, apart from its configuration and state, and takes it off."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from .._condor.config import Config
from .._condor.tools import DAEMON_USER
from .._containers import containers, daemon_json, docker_daemon
from .._containers.locations import CDI_SPEC
from .._driver import bridge, family, reloading, setup
from .._installation import firewall, update_guard
from .._mig import record as mig_record
from .._packages.managers import find_manager
from .._system import originals, paths
from .._system.errors import Failure, Problem
from .._system.files import read_text
from .._system.linker import ldconfig
from .._system.process import run_system

_TOKENS = "/etc/condor/tokens.d"
_UNITS = paths.MIG_UNIT.parent
_MODPROBE_FOLDERS = (setup.NOUVEAU.parent, Path("/usr/lib/modprobe.d"))
_SOURCES = (
    ("/etc/apt/sources.list.d", "gpufleet-*.sources"),
    ("/etc/apt/keyrings", "gpufleet-*.asc"),
    ("/var/cache/apt/archives", "gpufleet-*.deb"),
    ("/etc/yum.repos.d", "gpufleet-*.repo"),
    ("/etc/pki/rpm-gpg", "gpufleet-*"),
)


@dataclass(frozen=True)
class Part:
    """One step of the removal. It is found again until it is wholly done."""

    what: str
    files: list[Path] = field(default_factory=list)
    # Comes before the files go.
    action: Callable[[], object] | None = None
    # A job may be using it.
    disturbs: bool = False
    # A startd that was started before it went would show what the node no longer has.
    outdates_startd: bool = False
    diff: dict[str, str] | None = None

    def take_off(self) -> None:
        if self.action:
            self.action()
        delete(self.files)


@dataclass
class Remains:
    """`notes` say what stays, and what the site must see to from now on."""

    parts: list[Part] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)

    def add(self, part: Part) -> None:
        if part.files:
            self.parts.append(part)


def find(site: Config | None) -> Remains:
    """In the order of their going: each before what it needs."""
    found = Remains()
    _find_units(found)
    _find_docker(found)
    _find_module_settings(found)
    _find_holds(found)
    guard = present(paths.NEEDRESTART, paths.MASTER_SETTINGS)
    found.add(Part("let updates restart HTCondor again", guard, update_guard.remove_files))
    ports = ", ".join(dict.fromkeys(map(firewall.describe, firewall.opened())))
    # A job's access point could not reconnect.
    found.parts += [Part(f"close {ports}", [], firewall.close_opened, disturbs=True)] if ports else []
    sources = [path for folder, pattern in _SOURCES for path in sorted(Path(folder).glob(pattern))]
    found.add(Part("remove the package sources and their keys", sources))
    tokens = Path((site and site.value("SEC_TOKEN_SYSTEM_DIRECTORY")) or _TOKENS).glob("00-gpufleet-*.token")
    credentials = sorted([*tokens, *paths.CONFIG_DIR.glob("*.password")])
    found.add(Part("remove the pool credential", credentials, disturbs=True, outdates_startd=True))
    repairs = _repairs()
    found.add(Part("remove the additions to HTCondor's package", repairs, disturbs=True, outdates_startd=True))
    found.add(Part("remove the driver links", present(paths.LINKER_CONFIG), unregister_links, disturbs=True))
    on_path = [link for link in [paths.GPU_ENTER_ON_PATH] if _points_at(link, paths.GPU_ENTER)]
    found.add(Part("remove the node programs", [*on_path, *present(paths.LIB_DIR, paths.EXEC_DIR)]))
    return found


def present(*candidates: Path) -> list[Path]:
    return [path for path in candidates if os.path.lexists(path)]


def delete(files: Iterable[Path]) -> None:
    for path in files:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def unregister_links() -> None:
    """The file goes last, so that a run that is cut short refreshes the linker's cache again."""
    if paths.LINKER_CONFIG.exists():
        paths.LINKER_CONFIG.write_text("")
        _require(ldconfig().ok, "linker_failed", "ldconfig")
        paths.LINKER_CONFIG.unlink()


def _find_units(found: Remains) -> None:
    health = [*_UNITS.glob("timers.target.wants/gpufleet-health@*"), *_UNITS.glob("gpufleet-health@.*")]
    # A check that waits for the node's lock would write its files again.
    stop_health = functools.partial(_stop, "gpufleet-health@*.timer", "gpufleet-health@*.service")
    found.add(Part("remove the health check", [*sorted(health), *present(paths.HEALTH.parent)], stop_health))

    mig = present(_UNITS / "multi-user.target.wants" / paths.MIG_UNIT.name, paths.MIG_UNIT)
    found.add(Part("remove the unit that makes MIG slices at boot", mig, functools.partial(_stop, paths.MIG_UNIT.name)))
    if mig and mig_record.AT_BOOT.exists():
        message = "The MIG slices stay until the next boot or reload of the driver. Nothing makes them again then."
        found.notes.append(Problem("boot_left_to_site", message, "Make them at boot yourself, or turn MIG off."))

    driver = present(setup.UNIT_LINK, setup.UNIT_FILE, bridge.AT_BOOT, *reloading.MARKS)
    found.add(Part("remove the unit that readies the driver at boot", driver, functools.partial(_stop, setup.UNIT)))
    if setup.UNIT_FILE in driver:
        message = "At the next boot HTCondor no longer waits for the driver, its device files and its services."
        remedy = f"Enable {setup.PERSISTENCE}, and {setup.FABRIC_MANAGER} on a node with NVSwitches."
        if bridge.AT_BOOT in driver:
            remedy += f" List {' and '.join(bridge.MODULES)} in a file in {bridge.AT_BOOT.parent}."
        found.notes.append(Problem("boot_left_to_site", message, remedy))


def _find_docker(found: Remains) -> None:
    current, original = read_text(Path(daemon_json.PATH)), docker_daemon.site_text()
    is_recorded = originals.load(originals.DAEMON_JSON) is not None
    if current != original or (is_recorded and docker_daemon.owes_restart()):
        diff = daemon_json.diff(current, original)
        what = f"restore {daemon_json.PATH}, and restart Docker unless a container runs"
        found.parts.append(Part(what, [], docker_daemon.restore, disturbs=True, outdates_startd=True, diff=diff))

    is_member, is_ours = containers.in_docker_group(), originals.load(originals.DOCKER_GROUP) is not None
    if is_member and is_ours:
        what = f"take the {DAEMON_USER} user out of the docker group"
        found.parts.append(Part(what, [], _leave_docker_group, disturbs=True, outdates_startd=True))

    cdi = present(Path(CDI_SPEC), paths.CDI_AT_BOOT)
    found.add(Part("remove the CDI spec and its refresh at boot", cdi, _remove_drop_in, disturbs=True))
    if cdi and current and not is_recorded:
        remedy = "Take out features.cdi and container_runtime_docker_settings, if they are not the site's own."
        found.notes.append(_stays(f"{daemon_json.PATH} stays as it is", remedy))
    if cdi and is_member and not is_ours:
        remedy = f"If the site runs no Docker jobs: gpasswd --delete {DAEMON_USER} docker"
        found.notes.append(_stays(f"The {DAEMON_USER} user stays in the docker group", remedy))


def _find_module_settings(found: Remains) -> None:
    what = "remove the driver's parameters, as from its next load"
    found.add(Part(what, present(setup.OPTIONS), functools.partial(setup.write_options, None)))
    others = [path for folder in _MODPROBE_FOLDERS for path in folder.glob("*.conf") if path != setup.NOUVEAU]
    if any(re.search(r"^\s*blacklist\s+nouveau\b", read_text(path) or "", re.MULTILINE) for path in others):
        found.add(Part("remove the bar on nouveau, which another file has too", present(setup.NOUVEAU)))
    elif setup.NOUVEAU.exists():
        message = f"{setup.NOUVEAU} stays, since nothing else keeps nouveau from taking the cards at boot."
        found.notes.append(Problem("left_in_place", message, "Delete it when you uninstall the driver."))


def _find_holds(found: Remains) -> None:
    manager = find_manager() if paths.STATE_DIR.exists() else None
    if not manager:
        return
    held = {name: package for name, package in manager.installed().items() if package.held}
    subjects = {originals.DRIVER_HOLDS: set(family.members(held)), originals.HTCONDOR_HOLDS: {"condor"} & set(held)}
    ours = set(update_guard.our_holds()) & set(held)
    for subject, names in subjects.items():
        before = originals.load(subject)
        ours |= names - set(before["held"]) if before else set()
    if ours:
        found.parts.append(Part(f"release the hold on {_names(ours)}", [], lambda: manager.release(sorted(ours))))
    others = {name for names in subjects.values() for name in names} - ours
    if others:
        remedy = "Keep it, or use `apt-mark unhold` or `dnf versionlock delete`. An upgrade under jobs ends them."
        found.notes.append(_stays(f"The hold on {_names(others)} stays", remedy))


def _repairs() -> list[Path]:
    image, link = originals.load(originals.SIF_TEST), paths.SSH_LIBRARY_LINK
    has_link = originals.load(originals.SSH_LIBRARY_LINK) is not None and _points_at(link, paths.SSH_LIBRARY)
    return [*(present(Path(image["path"])) if image else ()), *[link] * has_link]


def _stays(what: str, remedy: str) -> Problem:
    return Problem("left_in_place", f"{what}, since the node has no record that the collection changed that.", remedy)


def _names(names: Iterable[str]) -> str:
    return ", ".join(sorted(names))


def _points_at(link: Path, target: Path) -> bool:
    return link.is_symlink() and os.readlink(link) == str(target)


def _stop(*units: str) -> None:
    """A unit that systemd does not know needs no stopping, so a refusal is no failure."""
    # One by one: a pattern matches only what runs at that moment, and a timer could start its service a moment later.
    for unit in units:
        run_system("systemctl", "stop", unit)
    run_system("systemctl", "reset-failed", *units)


def _remove_drop_in() -> None:
    delete([Path(CDI_SPEC), paths.CDI_AT_BOOT])
    with contextlib.suppress(OSError):
        paths.CDI_AT_BOOT.parent.rmdir()


def _leave_docker_group() -> None:
    command = ("gpasswd", "--delete", DAEMON_USER, "docker")
    _require(run_system(*command).ok, "file_error", " ".join(command))


def _require(succeeded: bool, code: str, command: str) -> None:
    if not succeeded:
        raise Failure(Problem(code, f"`{command}` failed.", "Run it as root to see why, then run the playbook again."))
