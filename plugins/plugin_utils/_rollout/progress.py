"""Puts a rollout's progress into words, and into figures for set_stats."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ...module_utils._system.clock import utc
from .choice import BUDGET, CANARY, COLLECTOR, IDLE_GPUS, WINDOW, Choice
from .ledger import Ledger, shortest_limit
from .names import MOST_NAMED, describe_job, name_list
from .nodes import Elsewhere, Node, Rules
from .raw_lines import Reconfigs
from .schedule import Schedule
from .standing import ACTIVE, DONE, FAILED, OWED, UNREACHABLE, Standing

RECONFIGURING, CLOSING, WAITING, QUEUED = "reconfiguring", "closing", "waiting", "queued"
_GROUPS = (DONE, RECONFIGURING, CLOSING, WAITING, QUEUED, OWED, FAILED, UNREACHABLE)
_MOST_JOBS_NAMED = 3


@dataclass(frozen=True)
class Overview:
    standings: Mapping[str, Standing]
    nodes: Sequence[Node]
    rules: Rules
    elsewhere: Elsewhere
    failures_elsewhere: Mapping[str, str]
    schedule: Schedule
    choice: Choice = field(default_factory=Choice)
    reconfigs: Reconfigs = field(default_factory=Reconfigs)
    is_limited: bool = False
    # The variable that gpufleet_budget_by names.
    budget_by: str | None = None

    @cached_property
    def queue(self) -> dict[str, str]:
        """What each queued node waits for, in words."""
        groups = {node.name: node.group for node in self.nodes}
        waits = {
            name: (obstacle, groups[name]) for name, obstacle in {**self.reconfigs.queue, **self.choice.queue}.items()
        }
        words = {wait: self._explain(*wait) for wait in set(waits.values())}
        return {name: words[wait] for name, wait in waits.items()}

    @cached_property
    def groups(self) -> dict[str, list[str]]:
        chosen = {**dict.fromkeys(self.choice.close, CLOSING), **dict.fromkeys(self.reconfigs.go, RECONFIGURING)}
        chosen.update(dict.fromkeys(self.choice.reopen, QUEUED))
        groups: dict[str, list[str]] = {group: [] for group in _GROUPS}
        for node in self.nodes:
            standing = self.standings[node.name]
            group = (
                OWED if (standing.superseded or standing.stopped) and standing.outcome == ACTIVE else standing.outcome
            )
            if group == ACTIVE:
                group = chosen.get(node.name, WAITING if node.in_maintenance else QUEUED)
            groups[group].append(node.name)
        turns = {name: turn for turn, name in enumerate(self.queue)}
        groups[QUEUED].sort(key=lambda name: turns.get(name, len(turns)))
        return groups

    @cached_property
    def failures(self) -> dict[str, str]:
        here = {node.name: str(self.standings[node.name].failure) for node in self.nodes if node.failed}
        return {**here, **self.failures_elsewhere}

    @cached_property
    def _closed_nodes(self) -> list[Node]:
        closing, reopening = set(self.groups[CLOSING]), set(self.choice.reopen)
        return [
            node for node in self.nodes if (node.unavailable or node.name in closing) and node.name not in reopening
        ]

    @cached_property
    def _ledger(self) -> Ledger:
        return Ledger(self._closed_nodes, self.rules, Elsewhere(), shortest_limit(self.nodes))

    @property
    def closed_elsewhere(self) -> int:
        return (self.elsewhere.closed or 0) + sum(self.elsewhere.closed_by_group.values())

    @property
    def closed(self) -> int:
        return sum(self._ledger.nodes.values()) + self.closed_elsewhere

    @property
    def budget(self) -> int:
        return sum(budget.nodes for budget in self.rules.budgets.values())

    def _explain(self, obstacle: str, group: str) -> str:
        where = f" with {self.budget_by} {group}" if self.budget_by else ""
        if obstacle == BUDGET:
            return f"its turn. {self._why_no_room(group, where)}"
        if obstacle == IDLE_GPUS:
            most = self.rules.budgets[group].idle_gpus
            return f"its turn. gpufleet_max_idle_gpus lets only {most} GPUs{where} stand idle"
        if obstacle == WINDOW:
            return "gpufleet_window, so that it does not stand idle until then"
        if obstacle == CANARY:
            return "the canary, which is the first node with these GPUs to get the change"
        if obstacle == COLLECTOR:
            return "the collector, which alone knows how many nodes outside this run are closed; or run without a limit"
        return f"the failure on {name_list(list(self.failures))} to be cleared"

    def _why_no_room(self, group: str, where: str) -> str:
        budget = self.rules.budgets[group].nodes
        if not budget:
            return "gpufleet_max_unavailable lets no node be closed. Raise it"
        limit = f"Only {budget} node{'' if budget == 1 else 's'}{where} may be closed"
        outside = [
            node.name for node in self.nodes if node.is_missed and not node.in_maintenance and node.group == group
        ]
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
        groups, most = self.groups, len(self.nodes) if whole else MOST_NAMED
        counts = ", ".join(f"{len(names)} {group}" for group, names in groups.items() if names) or "no GPU node"
        outside = f", {self.closed_elsewhere} of them outside this run" if self.closed_elsewhere else ""
        lines = [f"{title}: {counts}. Closed: {self.closed} of at most {self.budget}{outside}."]
        lines += self._filling(most)
        if until := self.rules.until_window() if groups[WAITING] or groups[QUEUED] or groups[CLOSING] else 0:
            lines.append(f"No work begins until gpufleet_window opens, on {utc(self.rules.now + until)}.")
        if self.choice.reopen:
            lines.append(
                f"Reopening {name_list(self.choice.reopen, most)} for now, since too much of the fleet is idle."
            )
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
            why = f" Each waits for {obstacle}." if obstacle else ""
            lines.append(f"Queued: {name_list(names, most)}.{why}")
        lines += [
            f"{group.capitalize()}: {name_list(groups[group], most)}."
            for group in (OWED, FAILED, UNREACHABLE)
            if groups[group]
        ]
        lines += self.schedule.lines()
        return lines + [self._halt(name, reason) for name, reason in list(self.failures.items())[:_MOST_JOBS_NAMED]]

    def _filling(self, most: int) -> list[str]:
        waiting = [node for node in self._closed_nodes if node.owes and node.may_fill and not node.new]
        unlimited = [node.name for node in waiting if not node.has_limits and node.jobs]
        lines = (
            [f"No short jobs may start on {name_list(unlimited, most)}, since it has no time limit yet."]
            if unlimited
            else []
        )
        if not self.rules.counts_gpus:
            return lines
        filling = sum(map(self._ledger.takes_fillers, waiting))
        most_idle = sum(budget.idle_gpus or 0 for budget in self.rules.budgets.values())
        warning = " Keep site running: only a run reopens them." if filling else ""
        idle = f"Idle GPUs: {sum(self._ledger.idle_gpus.values())} of at most {most_idle}."
        return [f"{idle} Nodes that wait and still take short jobs: {filling}.{warning}", *lines]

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
            "ends_by": self.schedule.ends_by,
            "halted": bool(self.failures),
            "complete": len(groups[DONE]) == len(self.nodes),
            "waiting_on": {
                name: {
                    "closed_since": self.standings[name].closed_since,
                    "jobs": [job.job_id for job in self.standings[name].jobs][:MOST_NAMED],
                }
                for name in groups[WAITING][:MOST_NAMED]
            },
            "failed_hosts": sorted({*groups[FAILED], *self.failures})[:MOST_NAMED],
        }

    def for_ad(self) -> dict[str, Any]:
        stats = self.stats()
        counts = {group.capitalize(): stats[group] for group in _GROUPS if group in stats}
        return {**counts, "EndsBy": stats["ends_by"] or "", "Limited": self.is_limited}

    def _jobs(self, name: str) -> str:
        standing = self.standings[name]
        jobs = standing.jobs
        waits = [describe_job(job) for job in jobs[:_MOST_JOBS_NAMED]]
        waits += [f"{len(jobs) - _MOST_JOBS_NAMED} more"] if len(jobs) > _MOST_JOBS_NAMED else []
        waits += [f"a drain ({standing.drain_reason})"] if standing.drain_reason else []
        return f"; it {'evicts' if standing.evicting else 'waits for'} {'; '.join(waits)}" if waits else ""
