"""The cordon that an administrator sets and lifts."""

from __future__ import annotations

import dataclasses
import time
from typing import Any

from .._condor import installation
from .._condor.config import config_literal, read_config
from .._condor.startd import running_startd
from .._system import paths
from .._system.errors import Failure, Problem
from . import config_files, cordon, state, status, transitions


def set_cordon(reason: str | None, check_mode: bool) -> dict[str, Any]:
    """None lifts it."""
    if reason is not None:
        _check_reason(reason)
    if not installation.is_complete():
        raise Failure(Problem("htcondor_missing", "HTCondor is not installed.", "Leave this host out."))
    with state.locked_unless(check_mode):
        before = state.load()
        wanted = (
            transitions.lift_cordon(before) if reason is None else transitions.set_cordon(before, reason, time.time())
        )
        # A node that has never been touched stays so.
        has_traces = config_files.read_installed([config_files.CORDON]) or paths.CORDON_UNLOADED.exists()
        relevant = wanted != before or reason is not None or has_traces
        diff = config_files.diff(cordon.files_for(wanted)) if relevant else []
        changed = cordon.enforce(wanted) if relevant and not check_mode else bool(diff)
    startd = running_startd(read_config())
    return {
        "changed": changed,
        "diff": diff,
        "status": dataclasses.asdict(status.describe(wanted, startd)),
        "summary": status.summarize(wanted, startd),
    }


def _check_reason(reason: str) -> None:
    try:
        config_literal(reason)
    except ValueError as error:
        raise Failure(Problem("bad_variable", f"The reason {error}.", "Change gpufleet_reason.")) from error
    if not reason.strip():
        raise Failure(Problem("bad_variable", "No reason is given.", "Say in gpufleet_reason why the node is closed."))
