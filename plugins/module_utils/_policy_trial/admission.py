"""Whether a slot's START lets jobs in, and which of its clauses keeps them out."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from .._condor import attributes, start_clauses
from .._condor.config import Config
from .._system.errors import Problem
from .._system.polling import poll
from .._system.process import excerpt
from . import clauses
from .snapshot import Snapshot, take_snapshot
from .text_ads import TextAd, number, plain, verdicts

NO_JOB = "start_admits_no_job"
UNPROVEN = "start_unproven"

_START = "MY.Start"
_GPUS = "requestgpus"
# What every job has, and what tells a site's groups of users apart.
_PLAIN_JOB = {
    **dict.fromkeys(("clusterid", "requestcpus", "requestdisk", "jobstatus", "imagesize", "diskusage"), "1"),
    **dict.fromkeys(("procid", "jobprio", "numjobstarts"), "0"),
    "jobuniverse": "5",
    "requestmemory": "128",
    **dict.fromkeys(("owner", "accountinggroup", "acctgroup", "acctgroupuser", "projectname"), '"nobody"'),
    "user": '"nobody@example.org"',
    "cmd": '"/bin/true"',
    "globaljobid": '"example.org#1.0#0"',
    "qdate": "time()",
}


@dataclass(frozen=True)
class Refusal:
    clause: str
    # The attributes in it that neither the slot nor any of the jobs has.
    undefined: tuple[str, ...]
    # No attribute that a job could bring would help.
    is_certain: bool = False

    def __str__(self) -> str:
        undefined = f" Neither the slot nor any job seen here has {' or '.join(self.undefined)}."
        return f"The clause that refuses is `{excerpt(self.clause, 200)}`.{undefined if self.undefined else ''}"


def is_accepted(code: str, accept: Collection[str]) -> bool:
    """Whether the administrator has said that the node is closed on purpose."""
    return code in (NO_JOB, UNPROVEN) and NO_JOB in accept


def free_slots(slots: Sequence[TextAd]) -> list[TextAd]:
    """Each as it would be with no job, cordon or deadline, and in good health. Those have messages of their own."""
    free = {
        "state": '"Unclaimed"',
        "activity": '"Idle"',
        attributes.CORDONED.lower(): "false",
        attributes.DEADLINE.lower(): "0",
        attributes.HEALTH_VALID_UNTIL.lower(): str(int(time.time()) + 3600),
    }
    return [
        {
            **slot,
            **free,
            **{name.removeprefix("totalslot"): slot[name] for name in slot if name.startswith("totalslot")},
        }
        for slot in slots
        if "start" in slot and "true" not in (slot.get("dynamicslot"), slot.get("draining"))
    ]


def admitting(slots: Sequence[TextAd], job: TextAd) -> list[bool]:
    return [starts for (starts,) in verdicts([_START], slots, job)]


def why_refused(slot: TextAd, jobs: Sequence[TextAd]) -> Refusal:
    """The clause that the fewest of these jobs pass."""
    pieces = clauses.conditions(slot["start"])
    passes = [sum(column) for column in zip(*(verdicts(pieces, [slot], job)[0] for job in jobs))]
    return _refusal(pieces[passes.index(min(passes))], slot, jobs)


def shut_slots(slots: Sequence[TextAd], snapshot: Snapshot | None) -> dict[str, Refusal]:
    """By name, those free slots with GPUs that no GPU job can reach. On a node without GPUs, any free slots.

    A slot that waits for certain users or projects is not among them.
    """
    serving = _serving(slots)
    most = max((number(slot, "gpus") for slot in serving), default=0)
    samples = [{**_PLAIN_JOB, _GPUS: str(count)} for count in range(min(most, 1), most + 1)]
    doubtful = [slot for slot, admits in zip(serving, admitting(serving, samples[0])) if not admits] if serving else []
    if not doubtful:
        return {}
    samples += [
        job if number(job, _GPUS) else {**job, _GPUS: samples[0][_GPUS]} for job in (snapshot.jobs if snapshot else ())
    ]
    for job in samples[1:]:
        doubtful = [slot for slot, admits in zip(doubtful, admitting(doubtful, job)) if not admits]
        if not doubtful:
            return {}
    refusals = (
        (alike, _hopeless(alike[0]["start"], alike[0], samples)) for alike in _refusing_alike(doubtful, samples[0])
    )
    return {plain(slot, "name"): found for alike, found in refusals if found for slot in alike}


def _refusing_alike(slots: Sequence[TextAd], job: TextAd) -> Iterator[list[TextAd]]:
    """The slots in groups that have one START, of which the same pieces refuse the job."""
    by_start: dict[str, list[TextAd]] = {}
    for slot in slots:
        by_start.setdefault(slot["start"], []).append(slot)
    for start, same in by_start.items():
        groups: dict[tuple[bool, ...], list[TextAd]] = {}
        for slot, row in zip(same, verdicts(clauses.conditions(start), same, job)):
            groups.setdefault(tuple(row), []).append(slot)
        yield from groups.values()


def standing_problem(snapshot: Snapshot | None) -> Problem | None:
    """Why no job can use the node's GPUs as it is configured now."""
    slots = free_slots(snapshot.slots) if snapshot else []
    shut = shut_slots(slots, snapshot) if snapshot else {}
    if not snapshot or not shut:
        return None
    refusal = max(shut.values(), key=lambda found: found.is_certain)
    names = ", ".join(name.partition("@")[0] for name, found in shut.items() if found.clause == refusal.clause)
    remedy = (
        "Correct START, or the cron job that should set that attribute. "
        f"If the node is meant to be closed, set `gpufleet_accept: [{NO_JOB}]`."
    )
    # Beside slots that admit jobs, one that waits for a rare attribute is most likely kept for someone.
    if refusal.is_certain or (snapshot.jobs and len(shut) == len(_serving(slots))):
        return Problem(NO_JOB, f"START admits no job to {names}. {refusal}", remedy)
    return Problem(UNPROVEN, f"START admits no ordinary job to {names}. {refusal}", remedy)


def own_refusals(slots: Sequence[TextAd]) -> list[Problem]:
    """Which of our clauses keep an ordinary GPU job out of which slots, as things stand."""
    free = [slot for slot in slots if number(slot, "gpus") and plain(slot, "state") in ("Unclaimed", "Owner")]
    names, job = list(start_clauses.MEANINGS), {**_PLAIN_JOB, _GPUS: "1"}
    rows = verdicts([f"MY.{name}" for name in names], free, job) if free else []
    problems = []
    for name, column in zip(names, zip(*rows)):
        refusing = [slot for slot, holds in zip(free, column) if not holds and name in slot.get("start", "")]
        if refusing:
            where = ", ".join(plain(slot, "name").partition("@")[0] for slot in refusing)
            message = f"The clause {name} keeps GPU jobs out of {where}, because {start_clauses.MEANINGS[name]}."
            remedy = "None, if that is meant. `condor_q -better-analyze -reverse -machine NODE JOB` tries one job."
            problems.append(Problem("start_clause_refuses", message, remedy))
    return problems


def lasting_refusal(config: Config, wait: float) -> Problem | None:
    """The site's cron jobs get so many seconds to publish what START asks for."""
    return poll(lambda: standing_problem(take_snapshot(config)), lambda found: not found or found.code != NO_JOB, wait)


def _serving(slots: Sequence[TextAd]) -> Sequence[TextAd]:
    return [slot for slot in slots if number(slot, "gpus")] or slots


def _hopeless(expression: str, slot: TextAd, jobs: Sequence[TextAd]) -> Refusal | None:
    """Of an expression that none of the jobs passes."""
    operator, parts = clauses.split(expression)
    if operator is None and parts[0].removeprefix("MY.") in start_clauses.MEANINGS:
        return None
    if operator is None:
        refusal = _refusal(parts[0], slot, jobs)
        return refusal if refusal.is_certain or refusal.undefined else None
    passed = [any(column) for column in zip(*(verdicts(parts, [slot], job)[0] for job in jobs))]
    reasons = [_hopeless(part, slot, jobs) for part, passes in zip(parts, passed) if not passes]
    if operator == clauses.AND:
        return max(filter(None, reasons), key=lambda found: found.is_certain, default=None)
    return _refusal(f" {operator} ".join(parts), slot, jobs) if all(reasons) else None


def _refusal(clause: str, slot: TextAd, jobs: Sequence[TextAd]) -> Refusal:
    needs = clauses.references(clause, slot)
    lacking = [name for name in needs.of_job if not any(name.lower() in job for job in jobs)]
    # The samples have every number of GPUs that a slot can give.
    is_certain = all(name.lower() == _GPUS for name in needs.of_job)
    return Refusal(clause, (*needs.missing_from_slot, *lacking), is_certain)
