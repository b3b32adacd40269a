"""Moves HTCondor's packages to another version: fetched while jobs run, installed on the idle node, undoable."""

from __future__ import annotations

import re
from dataclasses import asdict
from typing import Any

from .._condor import daemons
from .._condor.config import read_config
from .._condor.startd import try_query_startd
from .._maintenance import idle_work, state
from .._packages import staging
from .._packages.managers import find_manager
from .._packages.model import Wish, fits, upstream, version_key
from .._packages.staging import Staged, Store
from .._protocol.observation import HTCondorPackage, StagedHTCondor
from .._system import originals, paths
from .._system.errors import Failure, Problem
from .._system.polling import poll
from . import config_loss, update_guard
from .update_guard import HTCONDOR_FAMILY as _FAMILY

_PACKAGE = "condor"
_START_SECONDS = 60


def observe() -> HTCondorPackage | None:
    """None where HTCondor is not from a package."""
    store = _store()
    installed = store.manager.installed() if store else {}
    if not store or _PACKAGE not in installed:
        return None
    staged = store.load()
    if staged and staged.stage == staging.FETCHED and not staged.still_fits(installed):
        staged = None
    return HTCondorPackage(
        version=upstream(installed[_PACKAGE].version),
        held=installed[_PACKAGE].held,
        repositories=store.manager.repositories(),
        site_files=config_loss.site_files(store.manager, installed),
        staged=_describe(staged) if staged else None,
    )


def _describe(staged: Staged) -> StagedHTCondor:
    return StagedHTCondor(staged.request, staged.stage, no_way_back=staging.lacking_way_back(staged), **staged.notes)


def prepare(version: str, check_mode: bool) -> dict[str, Any]:
    """Holds the package, since an upgrade by anyone else would restart the service under its jobs."""
    store, before = _require_store(), observe()
    if check_mode:
        return _result(before, {"version": version, "held": True})
    with state.locked(paths.PACKAGE_LOCK):
        originals.note_holds(originals.HTCONDOR_HOLDS, store.manager.installed())
        store.manager.hold([_PACKAGE])
        staged = store.load()
        if not staged or staged.stage == staging.FETCHED:
            _due(store, version)
    return _result(before, _as_data(observe()))


def apply(version: str, run: float | None, check_mode: bool) -> dict[str, Any]:
    store, before = _require_store(), observe()
    if check_mode:
        return _result(before, {"version": version})
    with state.locked(), state.locked(paths.PACKAGE_LOCK):
        if idle_work.may_work(run):
            _install(store, version)
    return _result(before, _as_data(observe()))


def _install(store: Store, version: str) -> None:
    earlier = store.load()
    # The way back must lead to a version that was verified.
    if earlier and (earlier.stage == staging.UNDOING or (earlier.stage == staging.MADE and earlier.request != version)):
        undo()
    staged = _due(store, version)
    if staged:
        if staged.stage == staging.FETCHED:
            _refuse_losses(store, staged)
        daemons.stop_service()
        outcome = store.make(staged)
        if not outcome.ok:
            message = f"HTCondor {staged.notes['version']} could not be installed: {staging.complaint(outcome)}"
            raise Failure(Problem("install_failed", message, "See the package manager's log on the node."))
        _hold_again(store)
        store.save(staged, stage=staging.MADE)
        daemons.start_startd()
        config = read_config()
        poll(lambda: try_query_startd(config), bool, _START_SECONDS)


def _refuse_losses(store: Store, staged: Staged) -> None:
    """The plan has done so too, but the site may have edited a file while the node waited."""
    files = config_loss.site_files(store.manager, store.manager.installed())
    problems = config_loss.problems(staged.notes["version"], config_loss.deleted_by(store, staged), files)
    if problems:
        raise Failure(*problems)


def _hold_again(store: Store) -> None:
    store.manager.hold([_PACKAGE])
    update_guard.hold_again(store.manager)


def undo() -> bool:
    """Leaves the service stopped, for the restart that follows."""
    store = _store()
    staged = store.load() if store else None
    if not store or not staged or staged.stage == staging.FETCHED:
        return False
    daemons.stop_service()
    store.undo(staged)
    _hold_again(store)
    store.forget(staged.way_back)
    return True


def confirm() -> None:
    store = _store()
    staged = store.load() if store else None
    if store and staged and staged.stage == staging.MADE:
        store.forget({name: file for name, file in staged.files.items() if name in staged.family})


def _due(store: Store, version: str) -> Staged | None:
    """One that was cut short is finished first, whatever is asked for now."""
    staged, installed = store.load(), store.manager.installed()
    if staged and staged.stage == staging.BEGUN:
        return staged
    if fits(installed[_PACKAGE].version, version):
        return None
    if staged and store.is_ready(staged, version):
        return staged

    with store.online():
        offers = store.manager.offers([name for name in installed if re.search(_FAMILY, name)])
        builds = sorted({offer.version for offer in offers.get(_PACKAGE, [])}, key=version_key)
        pin = next((build for build in reversed(builds) if fits(build, version)), None)
        if not pin:
            offered = ", ".join(dict.fromkeys(map(upstream, builds[-12:]))) or "none"
            message = f"No repository of the node has HTCondor {version}. On offer: {offered}."
            raise Failure(
                Problem("htcondor_unavailable", message, "Check htcondor_package_version and htcondor_source.")
            )
        together = {name: pin for name, found in offers.items() if any(offer.version == pin for offer in found)}
        transaction = store.manager.resolve(Wish(together, pinned=_FAMILY, pin=pin))
        staged = store.fetch(version, transaction, lambda name: bool(re.search(_FAMILY, name)), {})
        return store.save(staged, notes={"version": upstream(pin), "deletes": config_loss.deleted_by(store, staged)})


def _store() -> Store | None:
    manager = find_manager()
    return Store(paths.STATE_DIR / "packages/htcondor", manager) if manager else None


def _require_store() -> Store:
    store = _store()
    if not store or _PACKAGE not in store.manager.installed():
        raise Failure(NOT_PACKAGED)
    return store


def _as_data(package: HTCondorPackage | None) -> dict[str, Any]:
    return asdict(package) if package else {}


def _result(before: HTCondorPackage | None, after: dict[str, Any]) -> dict[str, Any]:
    old = {key: value for key, value in _as_data(before).items() if key not in ("repositories", "site_files")}
    new = {key: after.get(key, value) for key, value in old.items()}
    return {"changed": old != new, "diff": {"before": old, "after": new}}


NOT_PACKAGED = Problem(
    "platform_unsupported",
    "HTCondor here is not from an apt or dnf package named condor, so its version cannot be changed.",
    "Unset htcondor_package_version for this node.",
)
