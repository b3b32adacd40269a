"""Puts a rollout's progress into words, and into figures for set_stats."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ...module_utils._protocol.status import Claim
from ...module_utils._system.clock import utc
from .choice import BUDGET, CANARY, COLLECTOR, Choice, Node
from .raw_lines import Reconfigs
from .standing import ACTIVE, DONE, FAILED, OWED, UNREACHABLE, Standing

RECONFIGURING, CLOSING, WAITING, QUEUED = "reconfiguring", "closing", "waiting", "queued"
_GROUPS = (DONE, RECONFIGURING, CLOSING, WAITING, QUEUED, OWED, FAILED, UNREACHABLE)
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
    choice: Choice = field(default_factory=Choice)
    reconfigs: Reconfigs = field(default_factory=Reconfigs)
    is_limited: bool = False

    @cached_property
    def queue(self) -> dict[str, str]:
        return {**self.reconfigs.queue, **self.choice.queue}

    @cached_property
    def groups(self) -> dict[str, list[str]]:
        chosen = {**dict.fromkeys(self.choice.close, CLOSING), **dict.fromkeys(self.reconfigs.go, RECONFIGURING)}
        groups: dict[str, list[str]] = {group: [] for group in _GROUPS}
        for node in self.nodes:
            standing = self.standings[node.name]
            group = (
                OWED if (standing.superseded or standing.stopped) and standing.outcome == ACTIVE else standing.outcome
            )
            if group == ACTIVE:
                group = WAITING if node.in_maintenance else chosen.get(node.name, QUEUED)
            groups[group].append(node.name)
        turns = {name: turn for turn, name in enumerate(self.queue)}
        groups[QUEUED].sort(key=lambda name: turns.get(name, len(turns)))
        return groups

    @cached_property
    def failures(self) -> dict[str, str]:
        here = {node.name: str(self.standings[node.name].failure) for node in self.nodes if node.failed}
        return {**here, **self.failures_elsewhere}

    @cached_property
    def closed(self) -> int:
        closing = set(self.groups[CLOSING])
        here = sum(node.uses_budget or (node.name in closing and not node.new) for node in self.nodes)
        return here + (self.closed_elsewhere or 0)

    def explain(self, obstacle: str) -> str:
        if obstacle == BUDGET:
            return f"its turn. {self._why_no_room}"
        if obstacle == CANARY:
            return "the canary of its kind of hardware"
        if obstacle == COLLECTOR:
            return "the collector, which alone knows how many nodes outside this run are closed; or run without a limit"
        return f"the failure on {name_list(list(self.failures))} to be cleared"

    @cached_property
    def _why_no_room(self) -> str:
        if not self.budget:
            return "gpufleet_max_unavailable lets no node be closed. Raise it"
        limit = f"Only {self.budget} node{'' if self.budget == 1 else 's'} may be closed"
        outside = [node.name for node in self.nodes if node.uses_budget and not node.in_maintenance]
        down = [
            name for name in outside if self.standings[name].outcome == UNREACHABLE or not self.standings[name].running
        ]
        if down:
            verb = "is" if len(down) == 1 else "are"
            return (
                f"{limit}, and {name_list(down)} {verb} down or unreachable. Repair that, "
                "list it in gpufleet_known_down, or raise gpufleet_max_unavailable"
            )
        if outside:
            remedy = "End that, or raise gpufleet_max_unavailable"
            return f"{limit}, which includes the cordon or drain of {name_list(outside)}. {remedy}"
        return f"{limit} at once"

    def lines(self, title: str, whole: bool) -> list[str]:
        groups, most = self.groups, len(self.nodes) if whole else _MOST_NAMED
        counts = ", ".join(f"{len(names)} {group}" for group, names in groups.items() if names) or "no GPU node"
        outside = f", {self.closed_elsewhere} of them outside this run" if self.closed_elsewhere else ""
        lines = [f"{title}: {counts}. Closed: {self.closed} of at most {self.budget}{outside}."]
        canaries = self.choice.canaries
        lines += [
            f"Trying the new lines of startd_gpu_config on {name} as a canary."
            for name in self.reconfigs.canaries[:most]
        ]
        lines += [
            f"Closing {name}{' as a canary' * (name in canaries)}{self._jobs(name)}." for name in groups[CLOSING][:most]
        ]
        lines += [
            f"{name} is closed since {utc(self.standings[name].closed_since or 0)}{self._jobs(name)}."
            for name in groups[WAITING][:most]
        ]
        by_obstacle: dict[str | None, list[str]] = {}
        for name in groups[QUEUED]:
            by_obstacle.setdefault(self.queue.get(name), []).append(name)
        for obstacle, names in by_obstacle.items():
            why = f" Each waits for {self.explain(obstacle)}." if obstacle else ""
            lines.append(f"Queued: {name_list(names, most)}.{why}")
        lines += [
            f"{group.capitalize()}: {name_list(groups[group], most)}."
            for group in (OWED, FAILED, UNREACHABLE)
            if groups[group]
        ]
        return lines + [self._halt(name, reason) for name, reason in list(self.failures.items())[:_MOST_JOBS_NAMED]]

    def _halt(self, name: str, reason: str) -> str:
        cause = f"No further node is closed, since the change failed on {name}: {reason.partition(' Remedy: ')[0]}"
        remedy = f"Change the variables, run once with maintenance_retry=true, or cordon {name} to go on without it."
        if name in self.standings or self.is_limited:
            return f"[rollout_halted] {cause} Remedy: {remedy}"
        return (
            f"[halted_elsewhere] {cause} Remedy: That node is outside gpufleet_hosts, so clear its failure in a run "
            "that has it. If it belongs to another fleet, set `gpufleet_accept: [halted_elsewhere]`."
        )

    def stats(self) -> dict[str, Any]:
        groups = {**self.groups, WAITING: self.groups[WAITING] + self.groups[CLOSING] + self.groups[RECONFIGURING]}
        return {
            **{group: len(names) for group, names in groups.items() if group not in (CLOSING, RECONFIGURING)},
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
