"""What each host tells the rollout about itself. It stays small, since one task reads those of the whole fleet."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils._condor.config import RAW_SOURCE
from ...module_utils._protocol.report import RESTART, Report
from ...module_utils._protocol.status import Claim, RolloutStatus, Status
from .._run.course import Course
from .nodes import Job, Node
from .terms import Terms

# A host is active until it has one of the other outcomes.
ACTIVE, DONE, OWED, FAILED, PASSED_OVER, UNREACHABLE = "active", "done", "owed", "failed", "passed over", "unreachable"
_GATE_SHUT = "closed_to_gpu_jobs"
# With these the pool does not have the node's GPUs, although the run has done what it can.
_STILL_OWED = {
    "collector_unreachable": "confirm that the collector lists the node",
    "not_in_collector": "get into the collector",
    "firewall_closed": "let the pool through the firewall",
    "gpus_differ": "advertise the GPUs that the node has",
    _GATE_SHUT: "pass the health check",
    "start_admits_no_job": "admit jobs to its GPUs",
    "mig_index_unsafe": "apply the MIG layout",
}
LOST = "It became unreachable while it was being changed."


@dataclass(frozen=True)
class Standing(RolloutStatus):
    outcome: str = ACTIVE
    # Its hardware, the change that it owes, and whether it has all that the run declares.
    kind: str = ""
    change: str = ""
    has_change: bool = False
    fit: bool = True
    # The new lines of startd_gpu_config that it waits for, or those that it runs on.
    owes_lines: str | None = None
    has_lines: str | None = None
    known_down: bool = False
    ignores_other_fleets: bool = False
    seen_in_pass: int | None = None
    max_unavailable: str | None = None
    evict_after: int | None = None
    terms: Terms = field(default_factory=Terms)
    # Only its work ends its closure, since that is a removal or also serves another run's change.
    stays_closed: bool = False
    # Its lines for the run's summary.
    says: list[str] = field(default_factory=list)

    @classmethod
    def for_settings(cls, settings: Mapping[str, Any], host: str) -> Standing:
        return cls(
            terms=Terms.of(settings),
            max_unavailable=settings["gpufleet_max_unavailable"],
            known_down=host in (settings["gpufleet_known_down"] or ()),
            ignores_other_fleets="halted_elsewhere" in (settings["gpufleet_accept"] or ()),
        )


def still_owed(course: Course, report: Report) -> list[str]:
    owed = [*course.owed, *course.postponed, *course.steps]
    owed += [change.what for change in (*report.changes, *report.foreign_changes)]
    owed += ["reopen the node"] if report.closed else []
    # The roles saw the node's health before any restart.
    problems = [*report.problems, *(found for found in course.problems if found.code != _GATE_SHUT)]
    return owed + [_STILL_OWED[problem.code] for problem in problems if problem.code in _STILL_OWED]


def standing_of(course: Course, report: Report | None, before: Standing) -> Standing:
    """From what the node's last step has reported."""
    if course.pass_over:
        return Standing(outcome=PASSED_OVER)
    if not report:
        # Only in check mode is HTCondor yet to be installed.
        outcome = ACTIVE if course.needs_htcondor else OWED if course.owed or course.steps else DONE
        return replace(before, outcome=outcome, new=True)
    needs_turn = report.cost == RESTART and not course.parked and not report.status.stopped
    # A collector that is down, say, is no doubt about the change.
    in_doubt = course.owed or report.closed or any(found.code == _GATE_SHUT for found in report.problems)
    return replace(
        before,
        **vars(report.status),
        outcome=ACTIVE if needs_turn or report.owes_raw_lines else OWED if still_owed(course, report) else DONE,
        has_change=report.cost != RESTART and not report.owes_raw_lines and not in_doubt,
        fit=report.fit,
        owes_lines=report.raw_lines if report.owes_raw_lines else None,
        has_lines=report.raw_lines if report.has_raw_lines else None,
        kind=course.kind,
        change=report.change,
        evict_after=course.evict_after,
        stays_closed=course.removes or bool(report.foreign_changes),
    )


def after_turn(standing: Standing, course: Course, report: Report | None, closed: bool, worked: bool) -> Standing:
    """A node that was ready and is still not done would only be tried again in vain."""
    if not closed:
        return replace(standing, outcome=OWED, superseded=True)
    if not worked:
        return replace(standing, closed_since=standing.closed_since or int(standing.now))
    now = standing_of(course, report, standing)
    return replace(now, outcome=OWED) if now.outcome == ACTIVE and standing.idle else now


def after_failure(standing: Standing, status: Status | None, in_turn: bool, lines: list[str]) -> Standing:
    """A node that fails in its turn halts this run, even if it could not note why.

    So does one that refuses a line of startd_gpu_config, since the others may only lack the jobs that show it wrong.
    """
    refusals = [line for line in lines if re.match(rf"\[\w+\] {RAW_SOURCE}, line", line)]
    cause = next(iter(lines if in_turn else refusals), None)
    seen = replace(standing, **vars(status)) if status else replace(standing, running=False, failure=None)
    return replace(seen, outcome=FAILED, failure=seen.failure or cause, says=lines)


def as_node(name: str, standing: Standing, in_this_pass: bool, group: str = "") -> Node:
    """A host of which nothing is known counts as closed."""
    closed = standing.closed_since or standing.cordon or standing.drain_reason
    serves = standing.running and not standing.no_slots and standing.outcome != UNREACHABLE
    is_active = in_this_pass and standing.outcome == ACTIVE and not standing.superseded and not standing.stopped
    evicts_at = (standing.closed_since or standing.now) + (
        math.inf if standing.evict_after is None else standing.evict_after
    )
    return Node(
        name=name,
        kind=standing.kind,
        change=standing.change,
        owes=is_active and not standing.owes_lines,
        unavailable=bool(closed) or not serves or standing.superseded,
        in_maintenance=bool(standing.closed_since),
        new=standing.new,
        committed=standing.work_begun or standing.new,
        draining=bool(standing.drain_reason),
        jobs=tuple(_as_job(claim, standing) for claim in standing.jobs),
        # An administrator who cordons a failed node has taken it in hand.
        failed=bool(standing.failure) and not standing.cordon,
        vouches_for=standing.verified if standing.has_change and not standing.failure else None,
        fit=standing.fit,
        excused=standing.known_down and not serves and not standing.closed_since,
        owes_lines=standing.owes_lines if is_active else None,
        has_lines=standing.has_lines if serves and not standing.failure else None,
        group=group,
        gpus=standing.gpus,
        free_gpus=standing.free_gpus,
        has_limits=standing.has_limits,
        may_fill=standing.terms.fill,
        fills=standing.filling,
        evicts_in=max(evicts_at - standing.now, 0),
        held=bool(standing.cordon) or standing.evicting or standing.stays_closed or not serves,
    )


def _as_job(claim: Claim, standing: Standing) -> Job:
    """A claim between two jobs has no limit to ask for, and will hardly get a job on a closed node."""
    unknown = 0 if standing.has_limits and not claim.started_at else math.inf
    return Job(standing.now - (claim.started_at or standing.now), standing.limits.get(claim.slot or "", unknown))
