"""Ends a change on a closed, idle node: restarts, verifies and reopens it, or rolls it back.

Only this needs the components' code, so the modules that merely plan or close a node do not import it.
"""

from __future__ import annotations

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .._components import registry
from .._health import proving
from .._installation.credentials import drop_unused_passwords
from .._patching.step_record import UNDO_DUE
from .._protocol.declaration import Declaration
from .._system.errors import Failure, Problem
from . import (
    config_files,
    cordon,
    idle_work,
    listing,
    recovery,
    selftest_gate,
    state,
    transitions,
    verification,
)
from .assessment import Assessment, Wishes, assess, standing_problems
from .change_trial import try_change
from .closing import baseline_of, is_closed_for, wait_until_idle
from .reconfig import VERIFIED_FILES, note_failure
from .startd_start import restart_startd

_COLLECTOR_SECONDS = 30
_PROBE_SECONDS = 300


def restart(declaration: Declaration, run: float | None, wait: float, check_mode: bool) -> dict[str, Any]:
    diff = config_files.diff(declaration.texts) if declaration.texts else []
    if check_mode:
        found = assess(declaration, Wishes(retry=True))
        restarted = found.closed and cordon.is_idle(found.target.config)
    else:
        restarted, found = _restart_when_idle(declaration, run, wait)
    problems = standing_problems(found, _COLLECTOR_SECONDS if restarted else 0)
    return {"changed": restarted, "diff": diff if restarted else [], "plan": found.report(*problems).as_plan()}


def roll_back(declaration: Declaration, run: float | None, reason: str, check_mode: bool) -> dict[str, Any]:
    """After a step on the idle node has failed. A restart that fails has rolled back by itself."""
    with state.locked_unless(check_mode):
        closure = state.load().closure
        changed = bool(closure and (closure.idle_work or closure.undoing) and idle_work.may_work(run))
        problems = [cordon.still_closed(closure)] if closure else []
        if closure and changed and not check_mode:
            if not closure.undoing:
                recovery.reject(declaration, reason, target="", retest=True)
            problems = recovery.roll_back(declaration)
    return {
        "changed": changed,
        "outcome": [str(problem) for problem in problems],
        "needs_reboot": any(problem.code == recovery.UNFINISHED for problem in problems),
        "needs_tasks": any(problem.code == UNDO_DUE for problem in problems),
    }


def _restart_when_idle(declaration: Declaration, run: float | None, wait: float) -> tuple[bool, Assessment]:
    """Returns whether the startd was restarted, and the node as it is now."""
    wait_until_idle(declaration, wait)
    with state.locked():
        ready = is_closed_for(declaration) and not declaration.roles_with_idle_steps and idle_work.may_work(run)
        if ready and not transitions.closure_of(state.load()).undoing:
            proving.offer_to_restart()
        # Days may have passed since the node was closed, so discovery is rehearsed again.
        before = assess(declaration, Wishes(retry=True, rehearse=ready))
        if not ready or not before.state.closure or not cordon.is_idle(before.target.config):
            return False, before
        if before.is_undoing:
            raise Failure(*recovery.roll_back(declaration))
        try_change(before)
        _change(before, baseline_of(before, before.state.closure))
        after = assess(declaration, Wishes(retry=True, rehearse=False))
    if before.state.closure.admitted:
        _require_admission(after)
    return True, after


def _require_admission(after: Assessment) -> None:
    """Only an open node runs the site's probes, and by then there is no way back. So this only halts the rollout."""
    if shut_out := after.shut_out(_PROBE_SECONDS):
        with state.locked():
            note_failure(after, shut_out)
            cordon.enforce(state.load(), after.declaration.accept)
        raise Failure(shut_out)


def _change(before: Assessment, baseline: transitions.Baseline) -> None:
    target, installed = before.target, config_files.read_installed(VERIFIED_FILES)
    begun = state.update(transitions.begin_restart(before.state, baseline, installed))
    closure, previous = transitions.closure_of(begun), begun.rollback or {}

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
        recovery.reject(before.declaration, reason, target.fingerprint, retest=bool(faults))
        raise Failure(*problems, *faults, *recovery.roll_back(before.declaration))

    registry.confirm_all()
    drop_unused_passwords(target.config)
    selftest_gate.settle(before, target.expected_gpus, closure)
    cordon.enforce(transitions.pass_verification(begun, before.foreign_changes, time.time()))
