"""Whether the health check lets GPU jobs start, which only the machine ad can show."""

from __future__ import annotations

import time

from .._condor import attributes, start_clauses
from .._condor.config import Config
from .._condor.startd import Startd, try_query_startd
from .._system.errors import Problem
from .._system.polling import poll
from . import health_verdict


def shut_problems(config: Config, startd: Startd, wait: float) -> list[Problem]:
    """The first verdict comes some seconds after a restart or a reopening."""
    has_gate = start_clauses.reads(startd.machine, attributes.HEALTH_VALID_UNTIL)
    if not has_gate or startd.machine.get(attributes.CORDONED) or _is_open(startd):
        return []
    if _is_open(poll(lambda: try_query_startd(config), _is_settled, wait)):
        return []
    message = "The health check's result does not reach the machine ad, so no GPU job starts."
    unpublished = Problem("closed_to_gpu_jobs", message, "Look for GPUFLEET_HEALTH in the startd's log.")
    return [health_verdict.current(time.time()).closure or unpublished]


def _is_open(startd: Startd | None) -> bool:
    return bool(startd and (startd.machine.integer(attributes.HEALTH_VALID_UNTIL) or 0) >= time.time())


def _is_settled(startd: Startd | None) -> bool:
    return _is_open(startd) or bool(startd and startd.machine.text(attributes.HEALTH) == health_verdict.FAILED)
