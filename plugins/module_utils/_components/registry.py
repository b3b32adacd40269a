"""The components of a node, in the controller's order. Observing, rollback, confirmation and `remove` all read it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from .._condor.config import Config
from .._maintenance import idle_work, state
from .._packages.managers import find_manager
from .._system import paths
from .._system.errors import Failure, Problem, RebootNeeded, TasksNeeded
from . import (
    container_runtime,
    gpu_care,
    gpu_settings,
    htcondor,
    job_wrappers,
    mig,
    nvidia_driver,
    os_updates,
    reboot,
    site_steps,
    startd_gpu,
    support,
    turn_hooks,
)
from .footprint import Footprint
from .leftovers import Leftovers, Part, Stage, unrecorded

# Ansible packs only the files that are imported by name.
FOOTPRINTS: tuple[Footprint, ...] = (
    support.FOOTPRINT,
    htcondor.FOOTPRINT,
    nvidia_driver.FOOTPRINT,
    mig.FOOTPRINT,
    gpu_settings.FOOTPRINT,
    startd_gpu.FOOTPRINT,
    container_runtime.FOOTPRINT,
    job_wrappers.FOOTPRINT,
    os_updates.FOOTPRINT,
    site_steps.FOOTPRINT,
    gpu_care.FOOTPRINT,
    reboot.FOOTPRINT,
    turn_hooks.FOOTPRINT,
)


def named(name: str) -> Footprint:
    footprints = {footprint.name: footprint for footprint in FOOTPRINTS}
    if name not in footprints:
        raise Failure(Problem("bad_variable", f"There is no component {name}.", f"Use one of {_names(footprints)}."))
    return footprints[name]


def take_step(name: str, work: Mapping[str, Any], idle: bool, run: float | None, check_mode: bool) -> dict[str, Any]:
    """With `idle`, it does nothing unless the node is closed, idle and this run's."""
    apply = named(name).apply_idle if idle else named(name).apply
    if not apply:
        raise Failure(Problem("bad_variable", f"The component {name} has no such step.", "Apply its role instead."))
    with state.locked_unless(check_mode or not (idle or named(name).apply_locks)):
        if idle and not check_mode and not idle_work.may_work(run):
            return {"changed": False}
        return apply(work, check_mode)


def undo_all() -> None:
    """The last goes first: a driver that is loaded again restores the MIG layout that is stored by then.

    One component that cannot be undone does not keep the others from it.
    """
    failures = []
    last_first = reversed(FOOTPRINTS)
    for footprint in sorted(last_first, key=lambda one: not one.undo_first):
        if not footprint.undo:
            continue
        try:
            with state.locked(paths.PACKAGE_LOCK):
                footprint.undo()
        except TasksNeeded:
            raise
        except Failure as failure:
            failures.append(failure)
    if failures:
        # A node that stays closed anyway is not rebooted: its firmware may be half written.
        kind = RebootNeeded if all(isinstance(failure, RebootNeeded) for failure in failures) else Failure
        raise kind(*(problem for failure in failures for problem in failure.problems))


def confirm_all() -> None:
    with state.locked(paths.PACKAGE_LOCK):
        for footprint in FOOTPRINTS:
            if footprint.confirm:
                footprint.confirm()


def find_leftovers(site: Config | None) -> Leftovers:
    """All but the collection's configuration and state, in the order of their going."""
    found = Leftovers(site)
    for footprint in reversed(FOOTPRINTS):
        if footprint.leftovers:
            footprint.leftovers(found)
    _find_holds(found)
    found.parts.sort(key=lambda part: part.stage)
    return found


def _find_holds(found: Leftovers) -> None:
    manager = find_manager() if paths.STATE_DIR.exists() else None
    if not manager:
        return
    held = {name: package for name, package in manager.installed().items() if package.held}
    holds = [footprint.holds(held) for footprint in FOOTPRINTS if footprint.holds]
    ours = {name for one in holds for name in one.ours}
    if ours:
        what = f"release the hold on {_names(ours)}"
        found.parts.append(Part(Stage.HOLDS, what, action=lambda: manager.release(sorted(ours))))
    others = {name for one in holds for name in one.others} - ours
    if others:
        remedy = "Keep it, or use `apt-mark unhold` or `dnf versionlock delete`. An upgrade under jobs ends them."
        found.notes.append(unrecorded(f"The hold on {_names(others)} stays", remedy))


def _names(names: Iterable[str]) -> str:
    return ", ".join(sorted(names))
