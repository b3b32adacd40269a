"""Lets a closed node take ordinary jobs whose time limit fits into its wait."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from .._condor import attributes
from .._condor.config import Config
from .._protocol.status import Claim
from . import config_files, fill_rule, job_terms
from .fill_rule import Awaited
from .job_terms import JobTerms
from .state import Filling, State


def is_open(remembered: State) -> bool:
    closure = remembered.closure
    return bool(closure and closure.filling and not (remembered.cordon or closure.evicting or closure.work_begun))


def is_outdated(filling: Filling | None, claims: Sequence[Claim]) -> bool:
    """Whether only fillers are left, of which START knows nothing."""
    running = {(_short(claim), claim.started_at) for claim in claims if claim.started_at}
    return bool(filling and running and running.isdisjoint((job.slot, job.started_at) for job in filling.jobs))


def filling_for(
    before: Filling | None,
    claims: Sequence[Claim],
    terms: Mapping[str, JobTerms],
    gap: Sequence[int],
    evicts_at: int | None,
) -> Filling:
    """The jobs from before the closing set the last moment. No filler moves it, so the wait ends."""
    jobs = [
        Awaited(
            _short(claim), claim.started_at, claim.started_at + (terms.get(claim.slot or "", JobTerms()).limit or 0)
        )
        for claim in claims
        if claim.started_at
    ]
    if before is None:
        return Filling(jobs, max((job.ends_by for job in jobs), default=0), list(gap), evicts_at)
    return Filling(jobs if is_outdated(before, claims) else before.jobs, before.ends_by, list(gap), evicts_at)


def awaited_jobs(filling: Filling) -> list[Awaited]:
    last = min(filling.ends_by, filling.evicts_at or filling.ends_by)
    return [replace(job, ends_by=min(job.ends_by, last)) for job in filling.jobs]


def gate(config: Config, remembered: State) -> str | None:
    """Who may start on the closed node. A slot that runs a job admits none, so that no filler can preempt."""
    filling = remembered.closure and remembered.closure.filling
    if not filling or not is_open(remembered) or not job_terms.has_limits(config):
        return None
    fits = fill_rule.expression(f"$({job_terms.LIMIT})", awaited_jobs(filling), filling.gap)
    return f'(MY.Activity =?= "Idle" && {fits})'


def config_lines(config: Config, remembered: State) -> str:
    if not gate(config, remembered):
        return ""
    return config_files.attribute_lines({attributes.FILLING: True}) + (
        "STARTD.STARTD_SLOT_ATTRS = $(STARTD_SLOT_ATTRS) JobStart\n"
        "# The startd remembers the jobs of slots that are gone. The negotiator does not, so it matches each filler.\n"
        "STARTD.CLAIM_WORKLIFE = 0\n"
    )


def _short(claim: Claim) -> str:
    return (claim.slot or "").partition("@")[0]
