"""The phases of a node, and every change to what it remembers. docs/contributing/architecture.md draws them.

Each transition is pure: it takes a State and returns the next. Its caller holds the lock, and stores the result before
it acts on it, so that a run can die anywhere.
"""

from __future__ import annotations

import enum
from dataclasses import dataclass, replace

from .._protocol.status import Cordon
from . import owed_restarts
from .state import UNNAMED, Closure, Deadline, Filling, Rejection, State

# Stands where a change of site's has its fingerprints.
REMOVAL = "removal"


class Phase(enum.Enum):
    """Where maintenance stands. An administrator's cordon and a remembered failure can go with any phase."""

    OPEN = "open"
    # Closed, and nothing has been touched.
    WAITING = "waiting"
    # Roles work on the idle node.
    WORKING = "working"
    # New files may be in place, and the startd has not been verified on them.
    RESTARTING = "restarting"
    UNDOING = "undoing"
    # A removal is past its way back.
    REMOVING = "removing"
    # Work has ended, and the node is not fit to reopen.
    HELD = "held"


_GOING_FORWARD = (Phase.WAITING, Phase.WORKING, Phase.RESTARTING, Phase.REMOVING, Phase.HELD)


class ForbiddenTransitionError(Exception):
    """A bug in the caller."""


@dataclass(frozen=True)
class Baseline:
    """What worked just before the work began. The change is held to it."""

    faults_before: dict[str, list[str]]
    healthy_before: list[str]
    listed_by: str | None


def phase(state: State) -> Phase:
    """Computed and never stored, so it also holds for what earlier releases left."""
    closure = state.closure
    if closure is None:
        return Phase.OPEN
    signs = {
        Phase.UNDOING: closure.undoing,
        Phase.RESTARTING: state.rollback is not None,
        Phase.WORKING: closure.idle_work,
        Phase.REMOVING: closure.owed_restart == owed_restarts.AFTER_REMOVAL.id,
        Phase.HELD: closure.work_begun,
    }
    return next((found for found, shows in signs.items() if shows), Phase.WAITING)


def closure_of(state: State) -> Closure:
    """Of a node that must be closed."""
    if state.closure is None:
        raise ForbiddenTransitionError("The node is open.")
    return state.closure


# In any phase, and leaving it as it is.


def set_cordon(state: State, reason: str, now: float, name: str = UNNAMED) -> State:
    since = state.cordons[name].since if name in state.cordons else int(now)
    return replace(state, cordons={**state.cordons, name: Cordon(since, reason)})


def lift_cordon(state: State, name: str = UNNAMED) -> State:
    return replace(state, cordons={other: one for other, one in state.cordons.items() if other != name})


def request_restart(state: State) -> State:
    return replace(state, restart_requested=True)


def note_failure(state: State, rejection: Rejection) -> State:
    return replace(state, rejection=rejection)


def forget_failure(state: State) -> State:
    return replace(state, rejection=None)


def set_deadline(state: State, deadline: Deadline | None) -> State:
    return replace(state, deadline=deadline)


# Closing and waiting.


def close(state: State, wanted: Closure, run: float | None) -> State:
    """`wanted` is the closure that an open node gets. One that is closed already takes only its purpose."""
    closure = state.closure or wanted
    if closure.undoing:
        closure = replace(closure, declaration=wanted.declaration)
    else:
        worked_on = closure.waiting_for if closure.idle_work else []
        closure = replace(
            closure,
            since=min(closure.since, wanted.since),
            reason=wanted.reason,
            declaration=wanted.declaration,
            waiting_for=sorted({*wanted.waiting_for, *worked_on}),
            owed_restart=wanted.owed_restart or closure.owed_restart,
            change=wanted.change,
            declared=wanted.declared,
            evicting=wanted.evicting,
        )
    return replace(state, closure=closure, last_run=run or state.last_run)


def note_faults(state: State, faults_before: dict[str, list[str]]) -> State:
    return replace(state, closure=replace(closure_of(state), faults_before=faults_before))


def steer_backfill(state: State, stage: str, now: float) -> State:
    closure = closure_of(state)
    since = int(now) + 1 if closure.backfill is None else closure.backfill_since
    return replace(state, closure=replace(closure, backfill=stage, backfill_since=since))


def steer_filling(state: State, filling: Filling | None) -> State:
    closure = closure_of(state)
    return replace(state, closure=replace(closure, filling=filling, has_filled=closure.has_filled or bool(filling)))


def reopen(state: State, run: float | None = None) -> State:
    """The node owes nothing any more, its turn is put off, or a rollback has made it as good as it was."""
    _require(state, Phase.OPEN, Phase.WAITING, Phase.HELD, Phase.UNDOING)
    return replace(state, closure=None, last_run=run or state.last_run)


# Working on the idle node.


def begin_idle_work(state: State, baseline: Baseline) -> State:
    """From here on the node reopens only through a verified restart."""
    closure = _with_work_begun(closure_of(state), baseline)
    return replace(state, closure=replace(closure, owed_restart=owed_restarts.AFTER_IDLE_WORK.id, idle_work=True))


def count_reboot(state: State) -> State:
    closure = closure_of(state)
    return replace(state, closure=replace(closure, reboots=closure.reboots + 1))


def begin_restart(state: State, baseline: Baseline, installed: dict[str, str]) -> State:
    closure = _with_work_begun(_closure_in(state, *_GOING_FORWARD), baseline)
    return replace(state, closure=closure, rollback=_way_back(state, installed))


def pass_verification(state: State, foreign_changes: list[str], now: float) -> State:
    """The node stays closed only for changes that this run does not declare."""
    closure = _closure_in(state, Phase.RESTARTING)
    waiting = replace(_at_rest(closure, None), waiting_for=foreign_changes, work_begun=False)
    return State(
        closure=waiting if foreign_changes else None,
        cordons=state.cordons,
        verified=closure.change,
        # The plans of runs that began before now are out of date.
        last_run=now,
    )


# Rolling back.


def begin_rollback(state: State, rejection: Rejection, retest: bool) -> State:
    """`retest` has the node pass the self-test before it reopens, as it must after any work by roles."""
    closure = _closure_in(state, Phase.WORKING, Phase.RESTARTING)
    owed = owed_restarts.SELFTEST if retest or closure.idle_work else owed_restarts.ROLLBACK
    closure = replace(closure, reason=f"failed: {rejection.reason}", owed_restart=owed.id, undoing=True)
    return replace(state, closure=closure, rejection=rejection, restart_requested=False, deadline=None)


def drop_way_back(state: State, now: float) -> State:
    """The verified files are in place again. The rollback ends with `reopen` or `hold`."""
    _require(state, Phase.UNDOING)
    return replace(state, rollback=None, last_run=now)


def hold(state: State) -> State:
    """The node is not as good as it was. A self-test that is owed stays so."""
    closure = _closure_in(state, Phase.UNDOING)
    owed = closure.owed_restart if closure.owed_restart == owed_restarts.SELFTEST.id else None
    return replace(state, closure=_at_rest(closure, owed))


# Taking the collection off.


def is_site_at_work(state: State) -> bool:
    """Whether a change of site's is half made or half undone. A removal would delete its way back."""
    closure = state.closure
    return closure is not None and (closure.idle_work or closure.undoing) and closure.declared != REMOVAL


def as_removal_sees(state: State) -> State:
    """Without a closure for another change, whose terms, such as its time for eviction, end with it."""
    return replace(state, closure=None) if state.closure and state.closure.declared != REMOVAL else state


def close_for_removal(state: State, wanted: Closure, run: float | None) -> State:
    if is_site_at_work(state):
        raise ForbiddenTransitionError("Another change is under way.")
    closed = close(as_removal_sees(state), wanted, run)
    owed = state.closure.owed_restart if state.closure else None
    closure = replace(closure_of(closed), change=REMOVAL, owed_restart=owed)
    return replace(closed, closure=closure, deadline=None, rejection=state.rejection if closure.undoing else None)


def begin_removal(state: State, installed: dict[str, str]) -> State:
    closure = replace(_closure_in(state, *_GOING_FORWARD), work_begun=True, evicting=False)
    return replace(state, closure=closure, rollback=_way_back(state, installed))


def commit_removal(state: State) -> State:
    """The startd has run without our files. From here on there is no way back but the site playbook."""
    closure = _closure_in(state, Phase.RESTARTING)
    return replace(state, closure=_at_rest(closure, owed_restarts.AFTER_REMOVAL.id), rollback=None)


def finish_removal(state: State) -> State:
    """Only the cordon and this state are left to delete."""
    return replace(state, closure=_at_rest(_closure_in(state, Phase.REMOVING), None))


def _require(state: State, *phases: Phase) -> None:
    if phase(state) not in phases:
        raise ForbiddenTransitionError(f"The node is {phase(state).value}.")


def _closure_in(state: State, *phases: Phase) -> Closure:
    _require(state, *phases)
    return closure_of(state)


def _with_work_begun(closure: Closure, baseline: Baseline) -> Closure:
    """The first baseline stands, since a later one would show the work's own damage."""
    return closure if closure.work_begun else replace(closure, **vars(baseline), evicting=False, work_begun=True)


def _way_back(state: State, installed: dict[str, str]) -> dict[str, str]:
    """After a restart that was cut short, the installed files are not the verified ones."""
    return installed if state.rollback is None else state.rollback


def _at_rest(closure: Closure, owed_restart: str | None) -> Closure:
    return replace(closure, owed_restart=owed_restart, idle_work=False, undoing=False, reboots=0)
