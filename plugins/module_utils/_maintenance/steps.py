"""The steps of a change up to its restart, as the startd_* modules offer them: their options in, their results out."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .._condor import installation
from .._condor.config import read_config
from .._condor.startd import running_startd
from .._protocol.declaration import Declaration, SelftestSettings
from .._protocol.report import NONE, RECONFIG, RESTART
from .._protocol.step import Step
from .._selftest.selftest import SELFTEST_OPTIONS
from .._system.errors import Failure, Problem
from .._system.polling import poll
from . import (
    backfill,
    config_files,
    cordon,
    fill,
    idle_work,
    job_terms,
    queued,
    restoration,
    selftest_gate,
    state,
    transitions,
)
from .assessment import Assessment, Wishes, assess, standing_problems
from .change_trial import try_change
from .closing import begin_idle_steps, closure_for
from .reconfig import apply_without_restart
from .slot_preview import preview_slots

DECLARATION_OPTIONS: dict[str, Any] = {
    "declaration": {
        "type": "dict",
        "default": {},
        "options": {
            **{name: {"type": "dict", "default": {}} for name in ("files", "attributes", "idle_steps")},
            **{name: {"type": "str"} for name in ("declared", "formerly_declared")},
            "accept": {"type": "list", "elements": "str", "default": []},
            "selftest": {
                "type": "dict",
                "default": {},
                "options": {"enabled": {"type": "bool", "default": True}, **SELFTEST_OPTIONS},
            },
        },
    }
}
_VACATE_SECONDS = 60


def declaration_from(options: Mapping[str, Any]) -> Declaration:
    given = options["declaration"]
    try:
        idle_steps = {role: list(map(Step.from_option, steps or ())) for role, steps in given["idle_steps"].items()}
    except KeyError as error:
        message = f"A step in idle_steps has no {error}."
        raise Failure(Problem("bad_variable", message, "Give each step as a string, or with id and text.")) from error
    declaration = Declaration(**{**given, "idle_steps": idle_steps, "selftest": SelftestSettings(**given["selftest"])})
    if declaration.selftest.enabled:
        declaration.selftest.validate()
    unknown = sorted(set(declaration.files) - set(config_files.DECLARABLE))
    if unknown:
        remedy = f"Use {' or '.join(config_files.DECLARABLE)}."
        raise Failure(Problem("bad_variable", f"files has the unknown name {unknown[0]}.", remedy))
    return declaration


def configure(declaration: Declaration, wishes: Wishes, check_mode: bool) -> dict[str, Any]:
    """Installs the files unless they need a restart. Check mode shows them either way."""
    if check_mode and not installation.is_complete():
        return {"changed": True, "diff": config_files.diff(declaration.texts), "plan": None}
    with state.locked_unless(check_mode):
        found = assess(declaration, wishes)
        slots = preview_slots(found)
        effects = try_change(found)
        diff, noted = _target_diff(found), _with_notes(found, wishes)
        applies = found.cost_of_files == RECONFIG or (found.cost_of_files == NONE and bool(diff))
        applies = applies and (wishes.raw_lines or not found.owes_raw_lines)
        shows = bool(diff or found.changes) if check_mode else applies
        has_notes = noted != found.state
        if has_notes and not check_mode:
            cordon.enforce(noted, declaration.accept)
        found = dataclasses.replace(found, state=noted)
        if applies and not check_mode:
            found = apply_without_restart(found)
    report = found.report(*standing_problems(found))
    report = dataclasses.replace(
        report, applies_now=check_mode and (applies or has_notes), slots=slots, effects=effects
    )
    return {"changed": shows or has_notes, "diff": diff if shows else [], "plan": dataclasses.asdict(report)}


def restore(declaration: Declaration, check_mode: bool) -> dict[str, Any]:
    with state.locked_unless(check_mode):
        diff = config_files.diff({})
        if not check_mode:
            restoration.restore_files(declaration.accept)
    return {"changed": bool(diff), "diff": diff, "plan": None}


def _with_notes(found: Assessment, wishes: Wishes) -> state.State:
    """What the node must know even if it does not get its turn in this run."""
    noted = transitions.forget_failure(found.state) if found.may_forget_failure(wishes.retry) else found.state
    if queued.has_needless_deadline(found):
        noted = transitions.set_deadline(noted, None)
    return transitions.request_restart(noted) if wishes.restart else noted


class Closing(NamedTuple):
    restart: bool
    evict_after: int | None
    backfill: bool
    due: bool
    fill: bool = False
    gap: Sequence[int] = ()
    deadline: Sequence[int] = ()


def close(declaration: Declaration, run: float | None, terms: Closing, check_mode: bool) -> dict[str, Any]:
    with state.locked_unless(check_mode):
        if idle_work.is_superseded(run, state.load()):
            return {"changed": False, "diff": [], "closed": False}
        found = assess(declaration, Wishes(restart=terms.restart, retry=True, rehearse=False))
        if found.cost != RESTART:
            # Only a rehearsal shows that discovery works again.
            found = assess(declaration, Wishes(retry=True))
        if found.cost != RESTART:
            # Another run has done the work since this one planned.
            return {"changed": False, "diff": [], "closed": False}
        closed = transitions.close(found.state, closure_for(found, terms.restart, terms.evict_after), run)
        closed = queued.with_deadline(closed, declaration, terms.deadline)
        diff = config_files.diff(cordon.files_for(closed))
        if check_mode:
            return {"changed": bool(diff), "diff": diff, "closed": True}
        changed = cordon.enforce(closed, declaration.accept)
        tested = selftest_gate.note_faults_before(found, transitions.closure_of(closed))
        closed = state.update(transitions.note_faults(closed, tested.faults_before))
        changed |= _steer_filling(closed, terms)
        changed |= _steer_backfill(state.load(), terms)
        return {"changed": changed, "diff": diff, "closed": True}


def _steer_filling(closed: state.State, terms: Closing) -> bool:
    """The cordon must hold already, or a job could start that is neither waited for nor a filler."""
    closure, filling = transitions.closure_of(closed), None
    if terms.fill and not (terms.due or closure.work_begun) and job_terms.has_limits(config := read_config()):
        claims = backfill.awaited_claims(closure, running_startd(config))
        evicts_at = None if terms.evict_after is None else closure.since + terms.evict_after
        filling = fill.filling_for(closure.filling, claims, job_terms.by_slot(config), terms.gap, evicts_at)
    return filling != closure.filling and cordon.enforce(transitions.steer_filling(closed, filling))


def _steer_backfill(closed: state.State, terms: Closing) -> bool:
    closure = transitions.closure_of(closed)
    if not (terms.backfill or closure.backfill):
        return False
    config = read_config()
    stage = backfill.next_stage(closure, running_startd(config), terms.backfill, terms.due)
    if stage is None or stage == closure.backfill:
        return False
    cordon.enforce(transitions.steer_backfill(closed, stage, time.time()))
    if stage == backfill.ENDING:
        # Most jobs leave at once, and the node need not then stand idle until the next run.
        poll(lambda: cordon.is_idle(config), bool, _VACATE_SECONDS)
    return True


def await_idle(declaration: Declaration, run: float | None, wait: float, check_mode: bool) -> dict[str, Any]:
    idle = cordon.is_idle(read_config()) if check_mode else begin_idle_steps(declaration, run, wait)
    return {"changed": idle, "idle": idle}


def reopen(declaration: Declaration, run: float | None, check_mode: bool) -> dict[str, Any]:
    """Only if nothing is owed that the node was closed for."""
    with state.locked_unless(check_mode):
        found = assess(declaration, Wishes(retry=True, rehearse=False))
        changed = found.closed and found.cost != RESTART and not found.foreign_changes
        changed = changed and not idle_work.is_superseded(run, found.state)
        wanted = transitions.reopen(found.state, run) if changed else found.state
        diff = config_files.diff(cordon.files_for(wanted)) if changed else []
        if changed and not check_mode:
            cordon.enforce(wanted, declaration.accept)
            found = assess(declaration, Wishes(retry=True, rehearse=False))
    return {"changed": changed, "diff": diff, "plan": found.report(*standing_problems(found)).as_plan()}


def _target_diff(found: Assessment) -> list[dict[str, str]]:
    return config_files.diff(found.target.stamped_files) if found.target.files else []
