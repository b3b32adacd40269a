"""A node that owes a change, and is open until its turn comes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._condor.config import read_config
from .._protocol.declaration import Declaration
from .._protocol.report import RESTART
from . import config_files, cordon, idle_work, job_terms, state, transitions
from .assessment import Assessment
from .transitions import Phase


def await_turn(
    declaration: Declaration, run: float | None, deadline: Sequence[int], check_mode: bool
) -> dict[str, Any]:
    """Reopens a node that nothing has been done to, and tells it the deadline."""
    with state.locked_unless(check_mode):
        before = state.load()
        if idle_work.is_superseded(run, before):
            return {"changed": False, "diff": [], "closed": bool(before.closure)}
        wanted = with_deadline(before, declaration, deadline)
        if transitions.phase(before) is Phase.WAITING and all(
            map(declaration.covers, transitions.closure_of(before).waiting_for)
        ):
            wanted = transitions.reopen(wanted, run)
        diff = config_files.diff(cordon.files_for(wanted))
        changed = bool(diff) if check_mode else cordon.enforce(wanted, declaration.accept)
        return {"changed": changed, "diff": diff, "closed": bool(wanted.closure)}


def with_deadline(remembered: state.State, declaration: Declaration, deadline: Sequence[int]) -> state.State:
    """`deadline` is the time by which jobs must end and the deadline itself, or empty."""
    if not deadline or not job_terms.has_limits(read_config()):
        return transitions.set_deadline(remembered, None)
    installed = config_files.read_installed(config_files.DECLARABLE)
    files = [name for name, text in declaration.texts.items() if installed.get(name) != text]
    concerns = sorted({*files, *declaration.roles_with_idle_steps})
    return transitions.set_deadline(remembered, state.Deadline(deadline[0], deadline[1], concerns))


def has_needless_deadline(found: Assessment) -> bool:
    """Only a run that declares the change can tell that it was withdrawn."""
    deadline = found.state.deadline
    return deadline is not None and found.cost != RESTART and all(map(found.declaration.covers, deadline.concerns))
