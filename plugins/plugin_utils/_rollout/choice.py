"""Chooses the nodes that a pass closes, and those that it works on. A pure function of what the nodes say."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

_HOUR = 3600


class Trial(NamedTuple):
    """What a canary proves. One that no job can use proves nothing for the nodes that jobs can use."""

    kind: str
    change: str
    fit: bool


@dataclass(frozen=True)
class Node:
    name: str
    # Its hardware, and the change that it owes.
    kind: str = ""
    change: str = ""
    # Whether this run can take it through a change.
    owes: bool = False
    # It takes no jobs, whoever closed it and why. One that cannot be reached counts.
    unavailable: bool = False
    in_maintenance: bool = False
    # It has yet to serve its first job.
    new: bool = False
    # The work has begun, so only finishing can help it.
    committed: bool = False
    draining: bool = False
    # Seconds for which each of its jobs has run.
    job_ages: tuple[float, ...] = ()
    failed: bool = False
    # The change that it has passed, if it owes none now.
    vouches_for: str | None = None
    # A job can run on one of its GPUs.
    fit: bool = True
    # It is down, and the administrator has said so.
    excused: bool = False
    # The lines of startd_gpu_config that it waits for, or those that it runs on.
    owes_lines: str | None = None
    has_lines: str | None = None

    @property
    def trial(self) -> Trial:
        return Trial(self.kind, self.change, self.fit)

    @property
    def uses_budget(self) -> bool:
        return self.unavailable and not self.new and not self.excused

    @property
    def is_idle(self) -> bool:
        return not self.job_ages and not self.draining


@dataclass(frozen=True)
class Elsewhere:
    """What the collector says of the nodes outside the run. `closed` is None if it cannot be asked."""

    closed: int | None = 0
    failed: bool = False


@dataclass
class Choice:
    close: list[str] = field(default_factory=list)
    # Closed, now or earlier, and idle.
    work: list[str] = field(default_factory=list)
    # Closed to be the first of their kind to get a change.
    canaries: list[str] = field(default_factory=list)
    # In the order of their turns, each with what it waits for.
    queue: dict[str, str] = field(default_factory=dict)


FAILURE, COLLECTOR, CANARY, BUDGET = "failure", "collector", "canary", "budget"


def budget_of(setting: str, fleet_size: int) -> int:
    """A count, or a share that is rounded down to no less than one node. A share of 0% is none."""
    if setting.endswith("%"):
        share = float(setting[:-1])
        return max(1 if share else 0, math.floor(round(share * fleet_size / 100, 6)))
    return int(setting)


def speaks_for(node: Node, change: str) -> set[Trial]:
    """The trials that this node's success with that change settles. Work in hand may have stopped its GPUs."""
    return {Trial(node.kind, change, fit) for fit in (False, node.fit or (node.committed and not node.new))}


def is_halted(nodes: Sequence[Node], elsewhere: Elsewhere) -> bool:
    return elsewhere.failed or any(node.failed for node in nodes)


def choose(nodes: Sequence[Node], budget: int, elsewhere: Elsewhere) -> Choice:
    halted = is_halted(nodes, elsewhere)
    proven = {trial for node in nodes if node.vouches_for for trial in speaks_for(node, node.vouches_for)}
    unproven = {node.name for node in nodes if not node.new and node.trial not in proven}
    canaries = _closed_canaries(nodes, unproven)
    room = budget - sum(node.uses_budget for node in nodes) - (elsewhere.closed or 0)

    choice = Choice()
    for node in _in_turn([node for node in nodes if node.owes and not node.in_maintenance], unproven, canaries):
        needs_proof = node.name in unproven and not node.draining
        if node.new or node.committed:
            obstacle = None
        elif halted:
            obstacle = FAILURE
        elif node.unavailable and not node.draining:
            obstacle = None
        elif elsewhere.closed is None:
            obstacle = COLLECTOR
        elif node.draining:
            # It counts already. But our closure outlasts the drain, and defragmentation moves on to the next node.
            obstacle = None if room >= 0 else BUDGET
        elif needs_proof and not canaries.lack(node):
            obstacle = CANARY
        else:
            obstacle = None if room > 0 else BUDGET

        if obstacle:
            choice.queue[node.name] = obstacle
            continue
        choice.close.append(node.name)
        room -= not (node.new or node.uses_budget)
        if needs_proof and canaries.lack(node):
            choice.canaries.append(node.name)
            canaries.add(node)

    closing = set(choice.close)
    ready = [node for node in nodes if node.owes and node.is_idle and (node.in_maintenance or node.name in closing)]
    choice.work = _may_be_worked_on(ready, unproven, halted)
    return choice


def expected_wait(node: Node) -> float:
    """Only for ranking. Job lengths have a long tail: the longer one has run, the longer it is likely to go on."""
    return sum(math.sqrt(1 + max(age, 0) / _HOUR / 4) for age in node.job_ages)


@dataclass
class _Canaries:
    """The trials for which a node is closed, and those of them whose node need not wait for jobs."""

    closed: set[Trial] = field(default_factory=set)
    idle: set[Trial] = field(default_factory=set)

    def add(self, node: Node) -> None:
        self.closed |= speaks_for(node, node.change)
        self.idle |= speaks_for(node, node.change) if node.is_idle else set()

    def lack(self, node: Node) -> bool:
        """An idle node takes over from a canary that still waits for its jobs."""
        return node.trial not in (self.idle if node.is_idle else self.closed)


def _closed_canaries(nodes: Sequence[Node], unproven: set[str]) -> _Canaries:
    canaries = _Canaries()
    for node in nodes:
        # A drain may never end, so nobody waits for a node that has one.
        if node.in_maintenance and node.name in unproven and not node.draining:
            canaries.add(node)
    return canaries


def _in_turn(candidates: list[Node], unproven: set[str], canaries: _Canaries) -> list[Node]:
    """A canary for each trial that needs one, and then the rest. Those that cost no budget come before both."""
    ordered = sorted(candidates, key=lambda node: (not node.unavailable, expected_wait(node), node.name))
    firsts: dict[Trial, str] = {}
    for node in ordered:
        if node.name in unproven and canaries.lack(node) and not node.draining:
            firsts.setdefault(node.trial, node.name)
    return sorted(ordered, key=lambda node: (not node.unavailable, firsts.get(node.trial) != node.name))


def _may_be_worked_on(ready: list[Node], unproven: set[str], halted: bool) -> list[str]:
    """Several nodes may have been closed for a change that was then altered. Still only one makes each trial."""
    trying = {
        trial for node in ready if node.committed and node.name in unproven for trial in speaks_for(node, node.change)
    }
    chosen = []
    for node in sorted(ready, key=lambda node: (not node.fit, node.name)):
        if node.name in unproven and not node.committed:
            if halted or node.trial in trying:
                continue
            trying |= speaks_for(node, node.change)
        chosen.append(node.name)
    return chosen
