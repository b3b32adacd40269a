"""Takes a node through a restart: close, wait for jobs, change, verify, reopen."""

from __future__ import annotations

import dataclasses
import time
from concurrent.futures import ThreadPoolExecutor

from .._components import registry
from .._condor.config import read_config
from .._health.offline import offline_addresses
from .._installation.credentials import drop_unused_passwords
from .._protocol.declaration import Declaration
from .._protocol.report import RESTART
from .._system import paths
from .._system.errors import Failure, Problem
from .._system.polling import poll
from . import (
    config_files,
    cordon,
    cost,
    idle_work,
    listing,
    owed_restarts,
    recovery,
    selftest_gate,
    state,
    status,
    verification,
)
from .assessment import Assessment, Wishes, assess
from .reconfig import VERIFIED_FILES
from .startd_start import restart_startd

# One for the driver, one for MIG, and one to undo them.
_MOST_REBOOTS = 3


def closure_for(node: Assessment, restart_requested: bool, evict_after: int | None) -> state.Closure:
    closure = node.state.closure or state.Closure(
        since=int(time.time()),
        reason="",
        declaration="",
        served=sorted(cost.advertised_gpus(node.startd, node.target)),
        waiting_for=[],
        owed_restart=None,
        was_running=node.startd is not None,
        was_new=status.is_new(node.state, node.startd),
    )
    if closure.undoing:
        return dataclasses.replace(closure, declaration=node.declaration.fingerprint)
    installed = config_files.read_installed(config_files.DECLARABLE)
    waiting = [name for name, text in node.declaration.texts.items() if installed.get(name) != text]
    reasons = [change.what for change in node.changes if change.cost == RESTART]
    # Remembered, since the steps that follow do not rehearse discovery while jobs run.
    owed_restart = owed_restarts.REDISCOVER.id if node.changes_for(owed_restarts.REDISCOVER) else closure.owed_restart
    worked_on = closure.waiting_for if closure.idle_work else []
    overdue = evict_after is not None and time.time() >= closure.since + evict_after
    return dataclasses.replace(
        closure,
        reason="maintenance: " + "; ".join(reasons),
        declaration=node.declaration.fingerprint,
        waiting_for=sorted({*waiting, *node.declaration.roles_with_idle_steps, *node.foreign_changes, *worked_on}),
        owed_restart=owed_restarts.REQUESTED.id if restart_requested else owed_restart,
        change=node.change,
        declared=node.declaration.declared,
        # While someone else's drain lasts, an eviction would gain nothing.
        evicting=bool(overdue and node.startd and node.startd.claims and not node.startd.drain_reason),
    )


def begin_idle_steps(declaration: Declaration, run: float | None, wait: float) -> bool:
    """Returns whether the roles may take their steps. From then on the node reopens only through a verified restart."""
    _wait_until_idle(declaration, wait)
    with state.locked():
        remembered = state.load()
        if not remembered.closure or not _closed_for(declaration) or not idle_work.may_work(run):
            return False
        node = assess(declaration, Wishes(retry=True, rehearse=False))
        closure = dataclasses.replace(
            _begin_work(node, remembered.closure),
            owed_restart=owed_restarts.AFTER_IDLE_WORK.id,
            idle_work=True,
        )
        cordon.enforce(dataclasses.replace(remembered, closure=closure))
        return True


def allow_reboot(run: float | None) -> bool:
    """If true, the caller must reboot the node at once. Other runs keep off it meanwhile."""
    with state.locked():
        closure = state.load().closure
        if not closure or not idle_work.may_work(run):
            return False
        if closure.reboots >= _MOST_REBOOTS - (not closure.undoing):
            message = f"The node was rebooted {closure.reboots} times for this change, and still needs a reboot."
            remedy = (
                "Look for an old nvidia.ko or nouveau in the initramfs, and check which kernel the boot loader starts."
            )
            raise Failure(Problem("reboot_ineffective", message, remedy))
        state.update(closure=dataclasses.replace(closure, reboots=closure.reboots + 1))
        paths.REBOOTING.touch()
        return True


def restart_when_idle(declaration: Declaration, run: float | None, wait: float) -> tuple[bool, Assessment]:
    """Returns whether the startd was restarted, and the node as it is now."""
    _wait_until_idle(declaration, wait)
    with state.locked():
        ready = _closed_for(declaration) and not declaration.roles_with_idle_steps and idle_work.may_work(run)
        # Days may have passed since the node was closed, so discovery is rehearsed again.
        before = assess(declaration, Wishes(retry=True, rehearse=ready))
        if not ready or not before.state.closure or not cordon.is_idle(before.target.config):
            return False, before
        if before.is_undoing:
            raise Failure(*recovery.roll_back(declaration, before.state.closure))
        _change(before, _begin_work(before, before.state.closure))
        return True, assess(declaration, Wishes(retry=True, rehearse=False))


def _wait_until_idle(declaration: Declaration, wait: float) -> None:
    """Without the lock, so that another run can withdraw the change meanwhile."""
    if wait > 0:
        config = read_config()
        poll(lambda: not _closed_for(declaration) or cordon.is_idle(config), bool, wait)


def _closed_for(declaration: Declaration) -> bool:
    closure = state.load().closure
    return closure is not None and closure.declaration == declaration.fingerprint


def _begin_work(node: Assessment, closure: state.Closure) -> state.Closure:
    if closure.work_begun:
        return closure
    return dataclasses.replace(
        selftest_gate.note_faults_before(node, closure),
        healthy_before=sorted(
            set(verification.healthy_addresses(node.target.offered)) - set(offline_addresses(node.target.cards))
        ),
        listed_by=listing.listed_by(read_config(), node.startd),
        evicting=False,
        work_begun=True,
    )


def _change(before: Assessment, closure: state.Closure) -> None:
    target = before.target
    previous = before.state.rollback
    if previous is None:
        previous = config_files.read_installed(VERIFIED_FILES)
    state.update(closure=closure, rollback=previous)

    # Mere configuration breaks no GPU.
    problems = verification.lost_gpus(closure, target.hardware) if closure.idle_work else []
    faults: list[Problem] = []
    if not problems:
        cordon.install_beside(target.stamped_files if target.files else {})
        # The self-test does not need the startd, and a restart is mostly waiting.
        with ThreadPoolExecutor(1) as pool:
            selftest = pool.submit(selftest_gate.new_faults, before, target.expected_gpus, target.config, closure)
            try:
                pool_changes = previous.get(config_files.POOL) != target.files.get(config_files.POOL)
                startd = restart_startd(target, pool_changes)
                problems = verification.after_restart(before, startd) or listing.problems(
                    closure.listed_by, target.config, startd, pool_changes
                )
            except Failure as failure:
                problems = list(failure.problems)
            faults = selftest.result()
    if problems or faults:
        reason = " ".join(found.message for found in (*problems, *faults))
        closure = recovery.reject(before.declaration, closure, reason, target.fingerprint, retest=bool(faults))
        raise Failure(*problems, *faults, *recovery.roll_back(before.declaration, closure))

    registry.confirm_all()
    drop_unused_passwords(target.config)
    waiting = recovery.at_rest(closure, waiting_for=before.foreign_changes, owed_restart=None, work_begun=False)
    cordon.enforce(
        state.State(
            closure=waiting if waiting.waiting_for else None,
            cordon=before.state.cordon,
            verified=closure.change,
            # The plans of runs that began before now are out of date.
            last_run=time.time(),
        )
    )
