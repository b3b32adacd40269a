"""Puts back what a failed change replaced, and reopens the node only if it is then as good as it was."""

from __future__ import annotations

import time

from .._components import registry
from .._condor import daemons
from .._condor.config import read_config
from .._gpu.survey import survey
from .._health import proving
from .._protocol.declaration import Declaration
from .._rehearsal import rehearsal
from .._system.errors import Failure, Problem, RebootNeeded, TasksNeeded
from .._system.process import excerpt
from . import config_files, cordon, cost, listing, owed_restarts, selftest_gate, state, transitions, verification
from .assessment import PROBE_SECONDS, Assessment
from .reconfig import restore, rolled_back
from .startd_start import restart_startd
from .target import Target, build_target

UNFINISHED = "rollback_needs_reboot"
_LONGEST_REASON = 1000


def reject(declaration: Declaration, reason: str, target: str, retest: bool) -> None:
    """Notes the failure before anything is undone, so that no later run takes the rollback for a change to finish."""
    remembered = state.load()
    closure = transitions.closure_of(remembered)
    rejection = state.Rejection(
        target="" if closure.idle_work else target,
        at=int(time.time()),
        reason=excerpt(reason, _LONGEST_REASON),
        declared=declaration.declared,
        concerns=[name for name in closure.waiting_for if declaration.covers(name)],
    )
    state.update(transitions.begin_rollback(remembered, rejection, retest))


def roll_back(declaration: Declaration) -> list[Problem]:
    """Returns how that leaves the node. It can be called again at any point. The caller holds the lock."""
    remembered, pool_before = state.load(), config_files.read_installed([config_files.POOL])
    closure = transitions.closure_of(remembered)
    if remembered.rollback is not None:
        restore(remembered.rollback)
    try:
        registry.undo_all()
    except TasksNeeded as need:
        _show(remembered)
        return list(need.problems)
    except RebootNeeded as need:
        _show(remembered)
        remedy = "Reboot the node, or set gpufleet_allow_reboot, and run the playbook again."
        return [
            *need.problems,
            Problem(UNFINISHED, "The rollback is not in effect yet.", remedy),
            cordon.still_closed(closure),
        ]
    except Failure as failure:
        return [*failure.problems, *_stay_closed()]

    pool_changes = pool_before != config_files.read_installed([config_files.POOL])
    obstacle = _why_not_as_before(declaration, closure, pool_changes)
    if obstacle:
        return [rolled_back(obstacle), *_stay_closed()]
    if closure.declared != transitions.REMOVAL:
        proving.withhold_unproven(survey(PROBE_SECONDS))
    remembered = state.update(transitions.drop_way_back(state.load(), time.time()))
    cordon.enforce(transitions.reopen(remembered))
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


def _stay_closed() -> list[Problem]:
    remembered = state.update(transitions.drop_way_back(state.load(), time.time()))
    _show(state.update(transitions.hold(remembered)))
    return [cordon.still_closed(transitions.closure_of(remembered))]


def _show(remembered: state.State) -> None:
    """Without waiting for a startd that may not run."""
    config_files.install(cordon.files_for(remembered))
    if not rehearsal.problems(read_config()):
        daemons.reconfigure(daemons.find_daemons().startd)
