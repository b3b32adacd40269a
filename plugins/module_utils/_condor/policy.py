"""The startd's policy knobs that our files build on, and their forms."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .._system.errors import Problem
from .classad import split_list
from .config import Config

# The knobs that our files build on, and a pattern for all their forms.
WRAPPED_KNOBS = (
    *("START", "RANK", "PREEMPT", "WANT_SUSPEND", "WANT_HOLD", "WANT_HOLD_REASON", "MAXJOBRETIREMENTTIME"),
    *("MODIFY_REQUEST_EXPR_REQUESTCPUS", "MODIFY_REQUEST_EXPR_REQUESTMEMORY", "MODIFY_REQUEST_EXPR_REQUESTDISK"),
)
FORM = r"(SLOT_TYPE_\d+_|SLOT\d+_)?{}(_VANILLA|_VM)?"

# START keeps its value for the job that a slot is running, because some sites build PREEMPT or SUSPEND on it.
# eval() hides the id from the negotiator, which would otherwise put each job of the pool in a cluster of its own.
RUNS_HERE = '(MY.Activity =!= "Idle" && eval("MY.GlobalJobId == TARGET.GlobalJobId") =?= true)'

# With these a job gets its usual time to vacate, and goes back to the queue.
GIVING_WAY = {"PREEMPT": "true", "WANT_SUSPEND": "false", "WANT_HOLD": "false", "MAXJOBRETIREMENTTIME": "0"}


def forms_of(name: str, knobs: Iterable[str]) -> list[str]:
    """The knob, and those that beat it in some slots or for some jobs."""
    return sorted({name, *(knob for knob in knobs if re.fullmatch(FORM.format(name), knob))})


def forms_in(config: Config, name: str) -> list[str]:
    return forms_of(name, (setting.knob for setting in config.from_files() if setting.value))


def role_problem(config: Config) -> Problem | None:
    """Why the master would start no startd."""
    daemons = config.get("MASTER.DAEMON_LIST") or config.get("DAEMON_LIST")
    if not daemons or "STARTD" in split_list(daemons.value.upper()):
        return None
    return Problem(
        "not_an_execute_node",
        f"DAEMON_LIST ({daemons.where}) has no STARTD, so this machine runs no jobs.",
        "Run the site playbook with htcondor_central_manager, or add `use role : execute` to the site's configuration.",
    )
