"""Applies a change that leaves running jobs alone."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Callable
from typing import NoReturn

from .._condor import attributes, evaluation, runtimes
from .._condor.reload import DIED, reload_startd
from .._condor.startd import Startd, query_startd
from .._protocol.report import NONE
from .._rehearsal import rehearsal
from .._system import paths
from .._system.errors import Failure, Problem
from . import config_files, cordon, cost, preflight, state, transitions, verification
from .assessment import Assessment
from .staging import staged_config
from .target import Target

VERIFIED_FILES = (*config_files.DECLARABLE, config_files.STAMP)
_LONGEST_WATCH_SECONDS = 10
_PROBE_SECONDS = 30


def apply_without_restart(before: Assessment) -> Assessment:
    """Returns the node as it is afterwards, when it may turn out to owe a restart. The caller holds the lock."""
    target = before.target
    previous, has_new_lines = config_files.read_installed(VERIFIED_FILES), not before.has_raw_lines
    admitted = has_new_lines and not before.shut_out()
    cordon.install_beside(target.stamped_files)
    if before.cost_of_files == NONE:
        return before

    def on_death(death: Problem) -> None:
        note_failure(before, death)
        restore(previous)
        config_files.install(cordon.files_for(state.load()))

    # Raw lines can hold anything, so the startd must also live through its next look at its policy.
    startd = _reconfigure(target, on_death, _watch_seconds(target) if has_new_lines else 0)
    runtime_files = (config_files.CONTAINERS, config_files.WRAPPERS)
    if runtimes.undetected(target.attributes, startd.machine) or any(
        previous.get(name) != target.files.get(name) for name in runtime_files
    ):
        # A reconfig tests the container runtimes after it has built the ads, so only the next one shows the result.
        startd = _reconfigure(target, on_death, 0)
    paths.UNLOADED.unlink(missing_ok=True)
    problems = verification.after_reconfig(target, startd)
    if admitted and (shut_out := before.shut_out(_PROBE_SECONDS)):
        note_failure(before, shut_out)
        problems.append(shut_out)
    if problems:
        _put_back(before, previous, problems)
    return dataclasses.replace(
        before, startd=startd, changes=[*before.changes_apart, *cost.owed_changes(target, startd, before.state)]
    )


def _put_back(before: Assessment, previous: dict[str, str], problems: list[Problem]) -> NoReturn:
    try:
        # The new files may override a fatal line that waits in the site's.
        preflight.refuse(rehearsal.problems(staged_config(previous)), before.declaration.accept)
    except Failure as failure:
        raise Failure(*problems, *failure.problems) from failure
    restore(previous)
    config_files.install(cordon.files_for(state.load()))
    reload_startd(before.target.config, bool)
    raise Failure(*problems, rolled_back("Running jobs were not touched."))


def _reconfigure(target: Target, on_death: Callable[[Problem], None], watch: float) -> Startd:
    def shows(startd: Startd) -> bool:
        return startd.machine.get(attributes.CONFIGURED_WITH) == target.stamp

    try:
        return reload_startd(target.config, shows, watch, on_death) or query_startd(target.config)
    except Failure as failure:
        if failure.problems[0].code != DIED:
            raise
        raise Failure(*failure.problems, rolled_back("No other node gets this change.")) from failure


def _watch_seconds(target: Target) -> int:
    return min((evaluation.integer(target.config.value("POLLING_INTERVAL")) or 0) + 1, _LONGEST_WATCH_SECONDS)


def note_failure(before: Assessment, cause: Problem) -> None:
    """On an open node. It halts the rollout."""
    declaration = before.declaration
    rejection = state.Rejection(
        before.target.fingerprint, int(time.time()), cause.message, declaration.declared, sorted(declaration.texts)
    )
    state.update(transitions.note_failure(state.load(), rejection))


def restore(previous: dict[str, str]) -> None:
    cordon.install_beside({name: previous.get(name) for name in VERIFIED_FILES})


def rolled_back(outcome: str) -> Problem:
    return Problem(
        "rolled_back",
        f"The previous configuration is back in place. {outcome}",
        "Mend the problem above, and run again.",
    )
