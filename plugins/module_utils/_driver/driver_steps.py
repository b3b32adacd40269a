"""The steps of the nvidia_driver role, as its module offers them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .._condor.daemons import find_daemons
from .._condor.exclusion import without_excluded
from .._gpu import kernel, loading
from .._gpu.model import Device
from .._gpu.survey import survey
from .._maintenance import idle_work, state
from .._maintenance.assessment import PROBE_SECONDS
from .._packages import staging
from .._packages.staging import Staged, Store
from .._system import originals, paths
from .._system.errors import Failure, Problem, RebootNeeded
from .._system.files import read_text
from . import bridge, change, family, kernel_holds, kernels, reloading, setup
from .request import Request


@dataclass(frozen=True)
class Work:
    """The module's options. With no request, the packages stay as they are."""

    request: Request | None
    parameters: Mapping[str, str]
    unit: str
    services: list[str]
    bar_nouveau: bool
    set_aside: list[str]
    bridge: bool
    load: bool
    require_way_back: bool
    may_reboot: bool


def prepare(work: Work, check_mode: bool) -> dict[str, Any]:
    """Everything that disturbs no job, which is all of it where no module is loaded."""
    store = change.find_store()
    if check_mode:
        return _preview(work, store)
    with state.locked(paths.PACKAGE_LOCK):
        before = _summary(store)
        if store:
            originals.note_holds(originals.DRIVER_HOLDS, store.manager.installed())
            _prepare_packages(work, store)
            change.hold(store)
        cards = _cards_for_jobs(work)
        nouveau_is_bound = any(gpu.kernel_driver in setup.NOUVEAU_MODULES for gpu in cards)
        if work.bar_nouveau and not setup.bars_nouveau():
            setup.bar_nouveau(nouveau_is_bound)
        if work.bridge:
            bridge.load_modules()
        if setup.installed_unit() != work.unit:
            setup.install_unit(work.unit)
        if not kernel.module_is_loaded():
            setup.write_options(setup.options_text(work.parameters))
        if work.load and not nouveau_is_bound and (kernel.module_is_loaded() or kernel.on_disk_version(60)):
            _get_ready()
        after = _summary(store)
        if _without_persistence(cards):
            before["without_persistence"] = _without_persistence(cards)
            after["without_persistence"] = _without_persistence(_cards_for_jobs(work))
        return _result(before, after)


def apply(work: Work, run: float | None, check_mode: bool) -> dict[str, Any]:
    """What would disturb jobs. Within a run it stays undoable until maintenance has verified it."""
    store = change.find_store()
    if check_mode:
        return _preview(work, store)
    with idle_work.permit(run) as permitted, state.locked(paths.PACKAGE_LOCK):
        before = _summary(store)
        if permitted and run is None:
            _apply_alone(work, store)
        elif permitted:
            _apply(work, store)
        return _result(before, _summary(store))


def _prepare_packages(work: Work, store: Store) -> None:
    closure, staged = state.load().closure, store.load()
    is_unverified = bool(closure and closure.idle_work)
    if not is_unverified and staged and staged.stage == staging.MADE:
        change.confirm()
    elif staged and staged.stage != staging.FETCHED and (staged.stage == staging.MADE or _disturbs(staged)):
        return
    staged = _due(work, store)
    if staged and not _disturbs(staged):
        change.install(store, staged)
        if not is_unverified:
            change.confirm()


def _disturbs(staged: Staged) -> bool:
    return change.disturbs(staged) and kernel.module_is_loaded()


def _due(work: Work, store: Store) -> Staged | None:
    """What was cut short is finished first, whatever is asked for now."""
    staged = store.load()
    if staged and staged.stage == staging.BEGUN:
        return staged
    if staged and staged.stage == staging.UNDOING:
        change.put_back(store, staged)
        return None
    if work.request is None or (staged and (staged.stage, staged.request) == (staging.MADE, work.request.fingerprint)):
        return None
    if staged and staged.stage == staging.MADE:
        # The way back must lead to a driver that was verified.
        change.put_back(store, staged)
    elif staged and store.is_ready(staged, work.request.fingerprint):
        return staged
    return change.fetch(store, work.request, work.require_way_back and kernel.module_is_loaded())


def _apply(work: Work, store: Store | None) -> None:
    staged = _due(work, store) if store else None
    if store and staged:
        change.install(store, staged)
    change.set_options(setup.options_text(work.parameters))
    try:
        change.put_in_effect(work.services)
    except RebootNeeded:
        # The next plan then says that the reboot is all that is left.
        if not work.may_reboot:
            raise


def _apply_alone(work: Work, store: Store | None) -> None:
    """On a machine without HTCondor, where no restart will verify the change."""
    if find_daemons().startd:
        remedy = "Use the nvidia_driver role, which waits for the jobs."
        raise Failure(Problem("node_in_service", "A startd runs here, so the driver was left alone.", remedy))
    healthy = {gpu.pci_address for gpu in _cards_for_jobs(work) if gpu.healthy}
    try:
        _apply(work, store)
        after = survey(PROBE_SECONDS)
        if healthy - {gpu.pci_address for gpu in after.devices if gpu.healthy}:
            lost = Problem(
                "gpus_lost_by_change",
                "A GPU that worked before does not work with the new driver.",
                "Choose another version in nvidia_driver_version.",
            )
            raise Failure(lost, *after.problems)
    except Failure as failure:
        undone = [Problem("driver_restored", "The previous driver is back.", "None needed.")] if change.undo() else []
        raise Failure(*failure.problems, *undone) from failure
    change.confirm()


def _cards_for_jobs(work: Work) -> list[Device]:
    return without_excluded(survey(PROBE_SECONDS), work.set_aside).devices


def _without_persistence(cards: list[Device]) -> list[str | None]:
    return [gpu.pci_address for gpu in cards if gpu.persistence_mode is False]


def _get_ready() -> None:
    was_loaded = kernel.module_is_loaded()
    if not was_loaded:
        loading.load()
    reloading.start_services(module_is_new=not was_loaded)


def _summary(store: Store | None) -> dict[str, Any]:
    staged = store.load() if store else None
    installed = store.manager.installed() if store else {}
    members = family.members(installed)
    return {
        "packages": {name: package.version + " (held)" * package.held for name, package in sorted(members.items())},
        "kernel_holds": sorted(name for name in kernel_holds.ours() if name in installed and installed[name].held),
        "headers": sorted(name for name in installed if name.startswith("linux-headers-")),
        "fetched": staged.notes["version"] if staged and staged.stage == staging.FETCHED else None,
        "modules": {
            release: kernel.on_disk_version(60, release=release) for release in (kernels.running(), kernels.next_boot())
        },
        "loaded": kernel.loaded_driver().loaded_version,
        "reload_owed": reloading.is_owed(),
        "options": read_text(setup.OPTIONS),
        "bars_nouveau": setup.bars_nouveau(),
        "loads_bridge_modules": bridge.loads_at_boot(),
        "unit": setup.installed_unit(),
    }


def _preview(work: Work, store: Store | None) -> dict[str, Any]:
    """Which packages a request comes to cannot be known without fetching the repositories' lists."""
    before = _summary(store)
    after = {
        **before,
        "options": setup.options_text(work.parameters),
        "bars_nouveau": before["bars_nouveau"] or work.bar_nouveau,
        "loads_bridge_modules": before["loads_bridge_modules"] or work.bridge,
        "unit": work.unit,
        **({"fetched": work.request.version} if work.request else {}),
    }
    return _result(before, after)


def _result(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    return {"changed": before != after, "diff": {"before": before, "after": after}, "version": after["loaded"]}
