"""The cordon that an administrator sets and lifts."""

from __future__ import annotations

import dataclasses
import re
import time
from typing import Any

from .._condor import installation
from .._condor.config import config_literal, read_config
from .._condor.startd import running_startd
from .._system import paths
from .._system.clock import utc
from .._system.errors import Failure, Problem
from . import config_files, cordon, state, status, transitions


def set_cordon(reason: str | None, check_mode: bool, name: str = state.UNNAMED) -> dict[str, Any]:
    """None lifts it. The cordons of other names stay."""
    name = _checked_name(name)
    if reason is not None:
        _check_reason(reason)
    if not installation.is_complete():
        raise Failure(
            Problem(
                "htcondor_missing",
                "HTCondor is not installed.",
                "Leave this host out of the run, or run the site playbook first.",
            )
        )
    with state.locked_unless(check_mode):
        before = state.load()
        wanted = (
            transitions.lift_cordon(before, name)
            if reason is None
            else transitions.set_cordon(before, reason, time.time(), name)
        )
        # A node that has never been touched stays so.
        has_traces = config_files.read_installed([config_files.CORDON]) or paths.UNLOADED.exists()
        relevant = wanted != before or reason is not None or has_traces
        diff = config_files.diff(cordon.files_for(wanted)) if relevant else []
        changed = cordon.enforce(wanted) if relevant and not check_mode else bool(diff)
    startd = running_startd(read_config())
    return {
        "changed": changed,
        "diff": diff,
        "status": dataclasses.asdict(status.describe(wanted, startd)),
        "summary": [*_farewell(before, wanted, name), *status.summarize(wanted, startd)],
    }


def _farewell(before: state.State, wanted: state.State, name: str) -> list[str]:
    """What the cordon said, since it may have been someone else's."""
    old, new, which = before.cordons.get(name), wanted.cordons.get(name), f"cordon {name}" if name else "unnamed cordon"
    if old and old != new:
        lines = [f"{'Replaced' if new else 'Lifted'} the {which}, set {utc(old.since)}. It said: {old.reason}"]
        return lines + (["To keep both, give each a gpufleet_cordon_name."] if new and not name else [])
    if not new and wanted.cordons:
        return [
            f"This node has no {which}. To lift another, give its name in gpufleet_cordon_name, or none if it has none."
        ]
    return []


def _checked_name(name: str) -> str:
    name = " ".join(name.lower().split())
    if not re.fullmatch(r"[\w .#-]{0,60}", name):
        message = "A cordon's name has at most 60 letters, digits, spaces and the signs . _ # -"
        raise Failure(Problem("bad_variable", f"{message}.", "Change gpufleet_cordon_name."))
    return name


def _check_reason(reason: str) -> None:
    try:
        config_literal(reason)
    except ValueError as error:
        raise Failure(Problem("bad_variable", f"The reason {error}.", "Change gpufleet_reason.")) from error
    if not reason.strip():
        raise Failure(Problem("bad_variable", "No reason is given.", "Say in gpufleet_reason why the node is closed."))
