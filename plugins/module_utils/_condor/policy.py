"""Checks the policy expressions that the config parser takes on trust."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .._system.errors import Problem
from .classad import split_list
from .config import Config
from .tools import run_tool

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

# The knobs whose bad value makes a startd exit on reconfig, from its source in 23.9 and 25.
_EXPRESSION_KNOBS = (
    r"(SLOT_TYPE_\d+_)?(START|(SUSPEND|CONTINUE|PREEMPT|KILL|WANT_SUSPEND|WANT_VACATE)(_VANILLA)?"
    r"|WANT_HOLD(_REASON|_SUBCODE)?|RANK|IS_?OWNER|CPU_?BUSY|SLOT_?WEIGHT|CLAIM_WORKLIFE|MAXJOBRETIREMENTTIME"
    r"|MACHINEMAXVACATETIME|PERIODIC_CHECKPOINT|RUNBENCHMARKS|(START|EVICT)_BACKFILL|FETCHWORKDELAY|(UN)?HIBERNATE)"
)
_NUMBER_KNOBS = (
    r"(UPDATE|POLLING|PID_SNAPSHOT|DOCKER_CACHE_ADVERTISE|STARTD_CLEANUP_REMINDER_TIMER)_INTERVAL"
    r"|(MATCH|KILLING|VM_KILLING)_TIMEOUT|MAX_CLAIM_ALIVES_MISSED|STARTD_NOCLAIM_SHUTDOWN"
    r"|SLOTS_CONNECTED_TO_(CONSOLE|KEYBOARD)|(DISCONNECTED|STARTUP)_KEYBOARD_IDLE_BOOST"
)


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


def policy_problems(config: Config) -> list[Problem]:
    """A startd exits, killing its jobs, when a reconfig hands it one of these."""
    checks = ((_EXPRESSION_KNOBS, _is_expression, "a ClassAd expression"), (_NUMBER_KNOBS, _is_number, "a number"))
    return [
        Problem(
            "policy_invalid",
            f"{setting.where}: `{setting.name} = {setting.value}` is not {kind}.",
            "Correct it. Until then do not reconfigure HTCondor: the startd would exit and its jobs would die.",
        )
        for knobs, is_valid, kind in checks
        for setting in config.from_files(knobs)
        if setting.value and not setting.value.isdigit() and not is_valid(setting.value)
    ]


def _is_expression(text: str) -> bool:
    outcome = run_tool("condor_status", "-ads", "/dev/null", "-constraint", f"({text}\n)")
    # Some releases complain and still exit with 0.
    return "invalid constraint" not in outcome.stderr.lower()


def _is_number(text: str) -> bool:
    outcome = run_tool("condor_status", "-ads", "/dev/stdin", "-af", f"int({text}\n)", stdin=b'Name = "any"\n')
    return _is_expression(text) and outcome.stdout.strip().lstrip("-").isdigit()
