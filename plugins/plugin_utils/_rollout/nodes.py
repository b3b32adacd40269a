"""What the planner knows of a node, of the nodes outside the run, and of the rules that the site has set."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ...module_utils._maintenance.fill_rule import room_beside
from .._settings.window import Window

HOUR = 3600
_WEEK = 7 * 24 * HOUR
# What the planner allows for the work on one node, with the time until a run sees that it is idle.
TURN = HOUR // 2


class Trial(NamedTuple):
    """What a canary proves. One that no job can use proves nothing for the nodes that jobs can use."""

    kind: str
    change: str
    fit: bool


class Job(NamedTuple):
    """In seconds."""

    age: float
    limit: float = math.inf

    @property
    def most_left(self) -> float:
        return max(self.limit - self.age, 0)

    @property
    def likely_left(self) -> float:
        """Job lengths have a long tail: the longer one has run, the longer it is likely to go on."""
        return min(self.most_left, max(self.age, HOUR))

    @property
    def weight(self) -> float:
        """Only for ranking. A job whose owner asks for less time is likely to need less."""
        by_age = 8 * HOUR * math.sqrt(1 + max(self.age, 0) / HOUR / 4)
        return 1 + min(by_age * math.sqrt(min(self.limit, _WEEK) / _WEEK), self.most_left)


@dataclass(frozen=True)
class Node:
    name: str
    # Its hardware, and the change that it owes.
    kind: str = ""
    change: str = ""
    # Whether this run can take it through a change.
    owes: bool = False
    # It is closed, by whomever and for whatever reason. One that cannot be reached counts.
    unavailable: bool = False
    in_maintenance: bool = False
    # It has yet to serve its first job.
    new: bool = False
    # The work has begun, so only finishing can help it.
    committed: bool = False
    draining: bool = False
    jobs: tuple[Job, ...] = ()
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
    # Its value of the variable that gpufleet_budget_by names.
    group: str = ""
    gpus: int = 0
    free_gpus: int = 0
    # It holds every new job to a time limit.
    has_limits: bool = False
    # It is to fill its wait, and it does so now.
    may_fill: bool = False
    fills: bool = False
    # Seconds until its jobs are evicted, counted from its closing if it is open.
    evicts_in: float = math.inf
    # It would take no job even without the rollout, or its jobs are being evicted.
    held: bool = False

    @property
    def trial(self) -> Trial:
        return Trial(self.kind, self.change, self.fit)

    @property
    def is_missed(self) -> bool:
        """The pool lacks a node that it counts on."""
        return self.unavailable and not self.new and not self.excused

    @property
    def is_idle(self) -> bool:
        return not self.jobs and not self.draining

    @property
    def is_untouched(self) -> bool:
        """Only the rollout's closing stands between it and its usual jobs."""
        return self.owes and not (self.committed or self.held or self.draining)

    @cached_property
    def busyness(self) -> float:
        """It grows with the number of jobs, their ages, and the time that they have left."""
        return sum(job.weight for job in self.jobs)

    @cached_property
    def likely_wait(self) -> float:
        return min(max((job.likely_left for job in self.jobs), default=0), self.evicts_in)

    @cached_property
    def longest_wait(self) -> float:
        return min(max((job.most_left for job in self.jobs), default=0), self.evicts_in)

    @property
    def can_fill(self) -> bool:
        return self.may_fill and self.has_limits and self.is_untouched

    @cached_property
    def fill_room(self) -> float:
        """The longest time limit that it admits, or would admit, while it fills its wait."""
        jobs = self.jobs if self.can_fill else ()
        return max((room_beside(job.age, min(job.most_left, self.evicts_in)) for job in jobs), default=0)


@dataclass(frozen=True)
class Elsewhere:
    """What the collector says of the nodes outside the run."""

    # The closed ones whose group is not known, which count in every group. None if it cannot be asked.
    closed: int | None = 0
    failed: bool = False
    closed_by_group: Mapping[str, int] = field(default_factory=dict)


class Budget(NamedTuple):
    nodes: int
    idle_gpus: int | None = None


@dataclass(frozen=True)
class Rules:
    # By group.
    budgets: Mapping[str, Budget]
    window: Window | None = None
    # The deadline is so near that the nodes which owe the change take no more jobs.
    hurried: bool = False
    now: float = 0

    @cached_property
    def counts_gpus(self) -> bool:
        return any(budget.idle_gpus is not None for budget in self.budgets.values())

    def until_window(self, after: float = 0) -> float:
        """For how long a node that falls idle after so many seconds must then wait for the window."""
        return self.window.next_open(self.now + after) - (self.now + after) if self.window else 0

    def after(self, start: float, work: float) -> float:
        """When that much work ends."""
        return self.window.shifted(start, work) if self.window else start + work

    def before(self, end: float, work: float) -> float:
        """When that much work must begin."""
        return self.after(end, -work)
