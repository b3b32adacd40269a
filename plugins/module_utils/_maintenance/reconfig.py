"""Applies a change that leaves running jobs alone."""

from __future__ import annotations

import dataclasses

from .._condor import attributes, runtimes
from .._condor.daemons import find_daemons, reconfigure
from .._condor.startd import Startd, query_startd, try_query_startd
from .._protocol.report import NONE
from .._system.errors import Failure, Problem
from .._system.polling import poll
from . import config_files, cordon, cost, verification
from .assessment import Assessment
from .target import Target

VERIFIED_FILES = (*config_files.DECLARABLE, config_files.STAMP)


def apply_without_restart(before: Assessment) -> Assessment:
    """Returns the node as it is afterwards, when it may turn out to owe a restart. The caller holds the lock."""
    target = before.target
    previous = config_files.read_installed(VERIFIED_FILES)
    cordon.install_beside(target.stamped_files)
    if before.cost_of_files == NONE:
        return before

    startd = _reconfigure(target)
    runtime_files = (config_files.CONTAINERS, config_files.WRAPPERS)
    if runtimes.undetected(target.attributes, startd.machine) or any(
        previous.get(name) != target.files.get(name) for name in runtime_files
    ):
        # A reconfig tests the container runtimes after it has built the ads, so only the next one shows the result.
        startd = _reconfigure(target)
    problems = verification.after_reconfig(target, startd)
    if problems:
        restore(previous)
        reconfigure(find_daemons().startd)
        raise Failure(*problems, rolled_back("Running jobs were not touched."))
    return dataclasses.replace(
        before, startd=startd, changes=[*before.changes_apart, *cost.owed_changes(target, startd, before.state)]
    )


def _reconfigure(target: Target) -> Startd:
    reconfigure(find_daemons().startd)
    return poll(
        lambda: try_query_startd(target.config),
        lambda now: now and now.machine.get(attributes.CONFIGURED_WITH) == target.stamp,
        cordon.RECONFIG_SECONDS,
    ) or query_startd(target.config)


def restore(previous: dict[str, str]) -> None:
    cordon.install_beside({name: previous.get(name) for name in VERIFIED_FILES})


def rolled_back(outcome: str) -> Problem:
    return Problem(
        "rolled_back", f"The previous configuration is back in place. {outcome}", "Mend the above and run again."
    )
