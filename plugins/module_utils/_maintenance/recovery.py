"""Puts back what a failed change replaced, and reopens the node only if it is then as good as it was."""

from __future__ import annotations

import dataclasses
import time
from typing import Any

from .._components import registry
from .._condor import daemons
from .._gpu.survey import survey
from .._protocol.declaration import Declaration
from .._system.errors import Failure, Problem, RebootNeeded
from .._system.process import excerpt
from . import config_files, cordon, cost, listing, owed_restarts, selftest_gate, state, verification
from .assessment import PROBE_SECONDS, Assessment
from .reconfig import restore, rolled_back
from .startd_start import restart_startd
from .target import Target, build_target

UNFINISHED = "rollback_needs_reboot"
_LONGEST_REASON = 1000


def reject(declaration: Declaration, closure: state.Closure, reason: str, target: str, retest: bool) -> state.Closure:
    """Notes the failure before anything is undone, so that no later run takes the rollback for a change to finish."""
    rejection = state.Rejection(
        target="" if closure.idle_work else target,
        at=int(time.time()),
        reason=excerpt(reason, _LONGEST_REASON),
        declared=declaration.declared,
        concerns=[name for name in closure.waiting_for if declaration.covers(name)],
    )
    owed = owed_restarts.SELFTEST.id if retest or closure.idle_work else owed_restarts.ROLLBACK.id
    closure = dataclasses.replace(closure, reason=f"failed: {rejection.reason}", owed_restart=owed, undoing=True)
    state.update(closure=closure, rejection=rejection, restart_requested=False)
    return closure


def at_rest(closure: state.Closure, **changes: Any) -> state.Closure:
    """The closure of a node that stays closed although no work is under way."""
    return dataclasses.replace(closure, idle_work=False, undoing=False, reboots=0, **changes)


def roll_back(declaration: Declaration, closure: state.Closure) -> list[Problem]:
    """Returns how that leaves the node. It can be called again at any point. The caller holds the lock."""
    previous, pool_before = state.load().rollback, config_files.read_installed([config_files.POOL])
    if previous is not None:
        restore(previous)
    try:
        registry.undo_all()
    except RebootNeeded as need:
        _show(closure)
        remedy = "Reboot the node, or set gpufleet_allow_reboot, and run the playbook again."
        return [
            *need.problems,
            Problem(UNFINISHED, "The rollback is not in effect yet.", remedy),
            cordon.still_closed(closure),
        ]
    except Failure as failure:
        return [*failure.problems, *_stay_closed(closure)]

    pool_changes = pool_before != config_files.read_installed([config_files.POOL])
    obstacle = _why_not_as_before(declaration, closure, pool_changes)
    if obstacle:
        return [rolled_back(obstacle), *_stay_closed(closure)]
    remembered = state.update(rollback=None, last_run=time.time())
    cordon.reopen()
    return [rolled_back(f"The startd runs on it{'' if remembered.cordon else ' and takes jobs again'}.")]


def _why_not_as_before(declaration: Declaration, closure: state.Closure, pool_changes: bool) -> str | None:
    if not closure.was_running:
        return "No startd ran on it before."
    installed = Declaration({}, {}, {}, declaration.selftest)
    try:
        target = build_target(installed, survey(PROBE_SECONDS))
        startd = restart_startd(target, pool_changes)
    except Failure:
        return "The startd does not run on it either."
    advertised = cost.advertised_gpus(startd, target)
    lost = _why_gpus_are_lost(closure, target, advertised)
    if lost:
        return lost
    if listing.problems(closure.listed_by, target.config, startd, pool_changes):
        return "The collector does not list the node on it either."
    node = Assessment(installed, target, startd, state.load(), [])
    in_service = advertised & set(target.hardware.usable_ids())
    if closure.owed_restart == owed_restarts.SELFTEST.id and selftest_gate.new_faults(
        node, in_service, target.config, closure
    ):
        return "The self-test fails on it too."
    return None if all(map(declaration.covers, closure.waiting_for)) else "The startd runs on it."


def _why_gpus_are_lost(closure: state.Closure, target: Target, advertised: set[str]) -> str | None:
    lost = (set(closure.served) & target.expected_gpus) - advertised
    if lost:
        return f"The startd runs, but without {', '.join(sorted(lost))}."
    if closure.idle_work and verification.lost_gpus(closure, target.hardware):
        return "Not all the GPUs that worked before the change work again."
    return None


def _stay_closed(closure: state.Closure) -> list[Problem]:
    owed = owed_restarts.SELFTEST.id if closure.owed_restart == owed_restarts.SELFTEST.id else None
    state.update(rollback=None, last_run=time.time())
    _show(at_rest(closure, owed_restart=owed))
    return [cordon.still_closed(closure)]


def _show(closure: state.Closure) -> None:
    """Without waiting for a startd that may not run."""
    config_files.install(cordon.files_for(state.update(closure=closure)))
    daemons.reconfigure(daemons.find_daemons().startd)
