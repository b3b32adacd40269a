"""Hosts and jobs as messages name them."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._protocol.status import Claim
from ...module_utils._system.clock import utc

# AWX keeps the figures of every run, so they stay small.
MOST_NAMED = 20


def name_list(names: Sequence[str], most: int = MOST_NAMED) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def describe_job(job: Claim) -> str:
    what = f"job {job.job_id}" if job.job_id else "a claim"
    since = f", running since {utc(job.started_at)}" if job.started_at else ""
    return f"{what} of {job.owner or 'an unknown user'} on {job.slot}{since}"
