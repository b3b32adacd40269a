"""Puts a node's plan, and how a run leaves it, into words."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ...module_utils._protocol.report import NONE, RESTART, Report
from ...module_utils._protocol.status import Claim
from ...module_utils._system.clock import utc
from ...module_utils._system.errors import Problem
from .._audit.severity import is_note
from .._rollout.names import describe_job
from .._rollout.standing import DONE, Standing, still_owed
from .course import Course

_REBOOT = "reboot"
_MOST_JOBS_NAMED = 8


@dataclass(frozen=True)
class Result:
    """The value of maintenance_result."""

    owed: list[str]
    closed: bool
    jobs: list[Claim]
    advertised: list[str]
    expected: list[str]
    problems: list[Problem]
    summary: list[str]


def is_quiet(course: Course, report: Report | None, standing: Standing) -> bool:
    """Whether the run's summary can say all that there is to say of the node, as it can of the audit's mere notes."""
    problems = [*course.problems, *(report.problems if report else ())]
    has_news = not all(map(is_note, problems)) or standing.cordon or standing.drain_reason
    return bool(course.pass_over) or (standing.outcome == DONE and not has_news)


def describe_plan(course: Course, report: Report | None, rewrites_files: bool) -> list[str]:
    """What a run is about to do."""
    if report is None:
        steps = [
            *course.steps,
            *course.idle_steps,
            *(["configure and start the startd"] if course.needs_htcondor else []),
        ]
        cost = _REBOOT if course.needs_reboot else RESTART if course.needs_htcondor else NONE
        head = f"Cost: {cost}. Jobs to wait for: 0."
        details = course.details if steps else []
        return [head, *_bullets(steps), *details, *_not_done(course), *course.notes, *_warnings(course.problems)]
    steps = [*course.steps, *(change.what for change in report.changes)]
    if rewrites_files and not report.changes:
        steps.append("rewrite files without changing a value")
    if report.closed and report.cost != RESTART and not report.foreign_changes:
        steps.append("reopen the node")
    waits = report.cost == RESTART and not course.parked
    cost = _REBOOT if course.needs_reboot else report.cost
    head = f"Cost: {cost}. Jobs to wait for: {len(report.jobs) if waits else 0}."
    return [
        head if steps or _not_done(course) else f"{head} Nothing to change.",
        *_bullets(steps),
        *(["The new lines of startd_gpu_config go to one canary first."] if report.owes_raw_lines else []),
        *report.effects,
        *_slots(report),
        *(course.details if steps else []),
        *_not_done(course),
        *(_obstacles(report) if waits else []),
        *course.notes,
        *_warnings([*course.problems, *report.problems]),
    ]


def describe_result(course: Course, report: Report | None, standing: Standing, waits_for: str | None) -> Result:
    """How a run leaves a node. `waits_for` is what keeps a queued node from its turn."""
    # The standing is newer than the report.
    report = replace(
        report or Report(), jobs=standing.jobs, drain_reason=standing.drain_reason, closed=bool(standing.closed_since)
    )
    owed, cordon = still_owed(course, report), standing.cordon
    lines = _unfinished(owed, report, standing, waits_for) if owed else _done(report, standing)
    if report.drain_reason and not (owed and report.closed):
        lines.append(f"It takes no new jobs during someone else's drain ({report.drain_reason}).")
    if cordon:
        lines.append(f"An administrator's cordon stays, since {utc(cordon.since)}: {cordon.reason}")
    problems = [*course.problems, *report.problems]
    summary = [*lines, *course.notes, *_warnings(problems)]
    return Result(
        owed, report.closed or bool(cordon), report.jobs, report.advertised, report.expected, problems, summary
    )


def for_summary(course: Course, report: Report | None, result: Result, quiet: bool) -> list[str]:
    """Lines that other nodes may share word for word. A node that is not quiet has said the rest itself."""
    if course.pass_over:
        return [course.pass_over]
    if quiet:
        return [describe_plan(course, report, False)[0], result.summary[0], *course.notes, *_warnings(result.problems)]
    owed = [f"Still owed: {'; '.join(result.owed)}."] if result.owed else []
    return [*owed, *course.notes, *_warnings(result.problems)]


def _done(report: Report, standing: Standing) -> list[str]:
    count = len(report.advertised)
    head = f"Done. The startd advertises {count} GPU{'' if count == 1 else 's'}."
    return [head, *_bullets(report.advertised)] if standing.running else ["Done."]


def _unfinished(owed: list[str], report: Report, standing: Standing, waits_for: str | None) -> list[str]:
    state = "closed to new jobs" if report.closed or standing.cordon else "open"
    lines = [f"Still owed; the node stays {state}:", *_bullets(owed), *(_obstacles(report) if report.closed else [])]
    if standing.stopped:
        lines.append("Someone has stopped the startd. Start it, or run with maintenance_restart=true.")
    if standing.filling:
        lines.append("Meanwhile it takes jobs whose time limit fits into the wait.")
    if standing.backfilling:
        lines.append("Meanwhile its free GPUs take backfill jobs.")
    if standing.superseded:
        lines.append("A later run has taken the node over.")
    if waits_for and not report.closed:
        lines.append(f"Waiting for {waits_for}.")
    return lines


def _obstacles(report: Report) -> list[str]:
    lines = [f"Waiting for {describe_job(job)}." for job in report.jobs[:_MOST_JOBS_NAMED]]
    if len(report.jobs) > _MOST_JOBS_NAMED:
        lines.append(f"Waiting for {len(report.jobs) - _MOST_JOBS_NAMED} more.")
    if report.drain_reason:
        lines.append(f"Waiting for someone else's drain ({report.drain_reason}), which a restart would cancel.")
    return lines


def _slots(report: Report) -> list[str]:
    if not report.slots:
        return []
    before, after = report.slots["before"] or ["none"], report.slots["after"]
    return ["Slots before:", *_bullets(before), "Slots after:", *_bullets(after)]


def _not_done(course: Course) -> list[str]:
    return [f"Not done in this run: {what}." for what in (*course.owed, *course.postponed)]


def _bullets(items: Sequence[str]) -> list[str]:
    return [f"- {item}" for item in items]


def _warnings(problems: Iterable[Problem]) -> list[str]:
    return list(dict.fromkeys(f"{'Note' if is_note(problem) else 'Warning'}: {problem}" for problem in problems))
