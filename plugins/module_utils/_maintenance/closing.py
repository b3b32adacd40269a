"""Closes a node for a change, and hands it to the roles once it is idle."""

from __future__ import annotations

import time

from .._burn_in import unit
from .._condor.config import read_config
from .._driver import kernels
from .._health import site_checks
from .._health.offline import offline_addresses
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
    selftest_gate,
    state,
    status,
    transitions,
    verification,
)
from .assessment import Assessment, Wishes, assess

# One each for the driver, MIG and the ECC mode, and one to undo them. Any other shares one of those.
_MOST_REBOOTS = 4


def closure_for(node: Assessment, restart_requested: bool, evict_after: int | None) -> state.Closure:
    """What this run would close the node with, for `transitions.close`."""
    now = int(time.time())
    # A time in the future is left over from a clock that was ahead.
    since = min(node.state.closure.since, now) if node.state.closure else now
    installed = config_files.read_installed(config_files.DECLARABLE)
    waiting = [name for name, text in node.declaration.texts.items() if installed.get(name) != text]
    # Remembered, since the steps that follow do not rehearse discovery while jobs run.
    owed_restart = owed_restarts.REDISCOVER.id if node.changes_for(owed_restarts.REDISCOVER) else None
    overdue = evict_after is not None and time.time() >= since + evict_after
    return state.Closure(
        since=since,
        reason="maintenance: " + "; ".join(change.what for change in node.changes if change.cost == RESTART),
        declaration=node.declaration.fingerprint,
        served=sorted(cost.advertised_gpus(node.startd, node.target)),
        waiting_for=sorted({*waiting, *node.declaration.roles_with_idle_steps, *node.foreign_changes}),
        owed_restart=owed_restarts.REQUESTED.id if restart_requested else owed_restart,
        change=node.change,
        declared=node.declaration.declared,
        was_running=node.startd is not None,
        admitted=node.startd is not None and not node.state.closure and not node.shut_out(),
        was_new=status.is_new(node.state, node.startd),
        # While someone else's drain lasts, an eviction would gain nothing.
        evicting=bool(overdue and node.startd and node.startd.claims and not node.startd.drain_reason),
    )


def begin_idle_steps(declaration: Declaration, run: float | None, wait: float) -> bool:
    """Returns whether the roles may take their steps. From then on the node reopens only through a verified restart."""
    wait_until_idle(declaration, wait)
    with state.locked():
        remembered = state.load()
        if not remembered.closure or not is_closed_for(declaration) or not idle_work.may_work(run):
            return False
        node = assess(declaration, Wishes(retry=True, rehearse=False))
        cordon.enforce(transitions.begin_idle_work(remembered, baseline_of(node, remembered.closure)))
        # These would keep the driver in use.
        unit.stop_all()
        site_checks.stop_all()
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
        if danger := kernels.reboot_danger():
            raise Failure(danger)
        state.update(transitions.count_reboot(state.load()))
        paths.REBOOTING.touch()
        return True


def wait_until_idle(declaration: Declaration, wait: float) -> None:
    """Without the lock, so that another run can withdraw the change meanwhile."""
    if wait > 0:
        config = read_config()
        poll(lambda: not is_closed_for(declaration) or cordon.is_idle(config), bool, wait)


def is_closed_for(declaration: Declaration) -> bool:
    closure = state.load().closure
    return closure is not None and closure.declaration == declaration.fingerprint


def baseline_of(node: Assessment, closure: state.Closure) -> transitions.Baseline:
    if closure.work_begun:
        return transitions.Baseline(closure.faults_before, closure.healthy_before, closure.listed_by)
    healthy = set(verification.healthy_addresses(node.target.offered)) - set(offline_addresses(node.target.cards))
    return transitions.Baseline(
        faults_before=selftest_gate.note_faults_before(node, closure).faults_before,
        healthy_before=sorted(healthy),
        listed_by=listing.listed_by(read_config(), node.startd),
    )
