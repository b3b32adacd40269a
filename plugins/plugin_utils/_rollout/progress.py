"""Puts a rollout's progress into words, and into figures for set_stats."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ...module_utils._protocol.status import Claim
from ...module_utils._system.clock import utc
from .choice import BUDGET, CANARY, COLLECTOR, Choice, Node
from .standing import ACTIVE, DONE, FAILED, OWED, UNREACHABLE, Standing

CLOSING, WAITING, QUEUED = "closing", "waiting", "queued"
_GROUPS = (DONE, CLOSING, WAITING, QUEUED, OWED, FAILED, UNREACHABLE)
# AWX keeps the figures of every run, so they stay small.
_MOST_NAMED = 20
_MOST_JOBS_NAMED = 3


def describe_job(job: Claim) -> str:
    what = f"job {job.job_id}" if job.job_id else "a claim"
    since = f", running since {utc(job.started_at)}" if job.started_at else ""
    return f"{what} of {job.owner or 'an unknown user'} on {job.slot}{since}"


@dataclass(frozen=True)
class Overview:
    standings: Mapping[str, Standing]
    nodes: Sequence[Node]
    budget: int
    closed_elsewhere: int | None
    failures_elsewhere: Mapping[str, str]
    choice: Choice | None

    @cached_property
    def groups(self) -> dict[str, list[str]]:
        closing = set(self.choice.close if self.choice else ())
        groups: dict[str, list[str]] = {group: [] for group in _GROUPS}
        for node in self.nodes:
            standing = self.standings[node.name]
            group = (
                OWED if (standing.superseded or standing.stopped) and standing.outcome == ACTIVE else standing.outcome
            )
            if group == ACTIVE:
                group = WAITING if node.in_maintenance else CLOSING if node.name in closing else QUEUED
            groups[group].append(node.name)
        turns = {name: turn for turn, name in enumerate(self.choice.queue if self.choice else ())}
        groups[QUEUED].sort(key=lambda name: turns.get(name, len(turns)))
        return groups

    @cached_property
    def failures(self) -> dict[str, str]:
        here = {node.name: str(self.standings[node.name].failure) for node in self.nodes if node.failed}
        return {**here, **self.failures_elsewhere}

    @cached_property
    def closed(self) -> int:
        closing = set(self.groups[CLOSING])
        here = sum((node.unavailable or node.name in closing) and not node.new for node in self.nodes)
        return here + (self.closed_elsewhere or 0)

    def explain(self, obstacle: str) -> str:
        if obstacle == BUDGET:
            return f"its turn: gpufleet_max_unavailable allows {self.budget} closed, and {self.closed} are"
        if obstacle == CANARY:
            return "the canary of its kind of hardware"
        if obstacle == COLLECTOR:
            return "the collector, which alone knows how many nodes outside this run are closed; or run without a limit"
        return f"the failure on {name_list(list(self.failures))} to be cleared"

    def lines(self, title: str, whole: bool) -> list[str]:
        groups, most = self.groups, len(self.nodes) if whole else _MOST_NAMED
        counts = ", ".join(f"{len(names)} {group}" for group, names in groups.items() if names) or "no GPU node"
        outside = f", {self.closed_elsewhere} of them outside this run" if self.closed_elsewhere else ""
        lines = [f"{title}: {counts}. Closed: {self.closed} of at most {self.budget}{outside}."]
        canaries = self.choice.canaries if self.choice else []
        lines += [
            f"Closing {name}{' as a canary' * (name in canaries)}{self._jobs(name)}." for name in groups[CLOSING][:most]
        ]
        lines += [
            f"{name} is closed since {utc(self.standings[name].closed_since or 0)}{self._jobs(name)}."
            for name in groups[WAITING][:most]
        ]
        by_obstacle: dict[str | None, list[str]] = {}
        for name in groups[QUEUED]:
            by_obstacle.setdefault(self.choice.queue.get(name) if self.choice else None, []).append(name)
        for obstacle, names in by_obstacle.items():
            lines.append(
                f"Queued{f', each waiting for {self.explain(obstacle)}' if obstacle else ''}: {name_list(names, most)}."
            )
        lines += [
            f"{group.capitalize()}: {name_list(groups[group], most)}."
            for group in (OWED, FAILED, UNREACHABLE)
            if groups[group]
        ]
        lines += [
            f"[rollout_halted] No further node is closed, since the change failed on {name}: {reason} Remedy: "
            f"Change the variables, run once with maintenance_retry=true, or cordon {name} to go on without it."
            for name, reason in list(self.failures.items())[:_MOST_JOBS_NAMED]
        ]
        return lines

    def stats(self) -> dict[str, Any]:
        groups = {**self.groups, WAITING: self.groups[WAITING] + self.groups[CLOSING]}
        return {
            **{group: len(names) for group, names in groups.items() if group != CLOSING},
            "closed": self.closed,
            "budget": self.budget,
            "halted": bool(self.failures),
            "complete": len(groups[DONE]) == len(self.nodes),
            "waiting_on": {
                name: {
                    "closed_since": self.standings[name].closed_since,
                    "jobs": [job.job_id for job in self.standings[name].jobs][:_MOST_NAMED],
                }
                for name in groups[WAITING][:_MOST_NAMED]
            },
            "failed_hosts": sorted({*groups[FAILED], *self.failures})[:_MOST_NAMED],
        }

    def _jobs(self, name: str) -> str:
        standing = self.standings[name]
        jobs = standing.jobs
        waits = [describe_job(job) for job in jobs[:_MOST_JOBS_NAMED]]
        waits += [f"{len(jobs) - _MOST_JOBS_NAMED} more"] if len(jobs) > _MOST_JOBS_NAMED else []
        waits += [f"a drain ({standing.drain_reason})"] if standing.drain_reason else []
        return f"; it {'evicts' if standing.evicting else 'waits for'} {'; '.join(waits)}" if waits else ""


def name_list(names: Sequence[str], most: int = _MOST_NAMED) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
