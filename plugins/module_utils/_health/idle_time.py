"""Counts for how long each job has left its GPUs unused. HTCondor's monitor gives only the total since it began."""

from __future__ import annotations

import contextlib
import json
import math
import re
import time
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from .._condor.classad import NAME
from .._policy_trial.text_ads import TextAd, number, plain
from .._system import paths
from .._system.files import read_text, write_atomically
from .._system.records import record_text

VERSION = 1
# Of one GPU's time. A job that uses less is idle.
IDLE_SHARE = 0.01
# The monitor reports about every ten seconds.
_SLACK_SECONDS = 60


class Usage(NamedTuple):
    # The monitor's total for the job's GPUs, and the time of that report.
    gpu_seconds: float
    at: int
    idle_seconds: int = 0


def job_key(slot_name: str | None, job_start: int | None) -> str:
    """The role's idle.j2 and the collector's query spell it alike."""
    return f"{(slot_name or '').partition('@')[0]}_{job_start}"


def count(slots: Iterable[TextAd], period: int) -> dict[str, int]:
    """By `job_key`, for the jobs whose usage is known."""
    usage = advance(_load(), slots, time.time(), 2 * period + _SLACK_SECONDS)
    write_atomically(paths.GPU_USAGE, record_text(VERSION, {"jobs": usage}))
    return {key: one.idle_seconds for key, one in usage.items()}


def advance(before: Mapping[str, Usage], slots: Iterable[TextAd], now: float, longest_gap: int) -> dict[str, Usage]:
    """Only time that was watched counts. After a gap, or while the job is suspended, the count starts again."""
    found = {}
    for slot in slots:
        key, usage = job_key(plain(slot, "name"), number(slot, "jobstart")), _usage_of(slot)
        if not usage or now - usage.at > longest_gap or not re.fullmatch(NAME, key):
            continue
        last = before.get(key, usage)
        passed, used = usage.at - last.at, usage.gpu_seconds - last.gpu_seconds
        was_interrupted = number(slot, "enteredcurrentactivity") > last.at
        stayed_idle = not was_interrupted and 0 <= passed <= longest_gap and 0 <= used <= IDLE_SHARE * passed
        found[key] = usage._replace(idle_seconds=last.idle_seconds + passed if stayed_idle else 0)
    return found


def _usage_of(slot: TextAd) -> Usage | None:
    at, runs = number(slot, "lastupdateuptimegpusseconds"), plain(slot, "activity") in ("Busy", "Retiring")
    if runs and plain(slot, "assignedgpus") and 0 < number(slot, "jobstart") <= at:
        with contextlib.suppress(ValueError):
            total = float(slot.get("uptimegpusseconds", ""))
            return Usage(total, at) if math.isfinite(total) else None
    return None


def _load() -> dict[str, Usage]:
    try:
        stored = json.loads(read_text(paths.GPU_USAGE) or "")
        return {key: Usage(*one) for key, one in stored["jobs"].items()} if stored["version"] == VERSION else {}
    except (ValueError, KeyError, TypeError, AttributeError):
        return {}
