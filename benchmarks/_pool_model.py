"""A simulated pool of busy GPU nodes, with one queue that is served first come, first served."""

from __future__ import annotations

import heapq
import itertools
import math
import random
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance import fill, fill_rule
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance.job_terms import JobTerms
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance.state import Filling
from ansible_collections.gpufleet.htcondor.plugins.module_utils._protocol.status import Claim

HOUR = 3600
GPUS = 8
MEDIAN, SIGMA, LONGEST = 3 * HOUR, 1.3, 168 * HOUR
# The work on one node, and the time between passes.
WORK, PASS = 20 * 60, 15 * 60
LIMITS = tuple(hours * HOUR for hours in (1, 4, 12, 24, 72, 168))


class Submitted(NamedTuple):
    number: int
    at: float
    length: float
    limit: int


class Running(NamedTuple):
    start: float
    end: float
    limit: int
    slot: str


def job_length(dice: random.Random) -> float:
    return min(dice.lognormvariate(math.log(MEDIAN), SIGMA), LONGEST)


def declared_limit(length: float, dice: random.Random) -> int:
    asked = length * dice.uniform(1, 3)
    return next((limit for limit in LIMITS if limit >= asked), LONGEST)


def default_limit(_length: float, dice: random.Random) -> int:
    dice.random()  # so that the lengths are those of the other case
    return LONGEST


@dataclass(eq=False)
class Machine:
    name: str
    jobs: list[Running] = field(default_factory=list)
    closed: bool = False
    filling: Filling | None = None
    # Those that START names and that still run.
    _awaited: dict[str, fill_rule.Awaited] = field(default_factory=dict)

    def fill(self) -> None:
        """As a run tells a closed node to."""
        if self.filling and self._awaited:
            return
        claims = [Claim(job.slot, None, None, int(job.start), []) for job in self.jobs]
        terms = {job.slot: JobTerms(job.limit) for job in self.jobs}
        self.filling = fill.filling_for(self.filling, claims, terms, (), None)
        self._awaited = {job.slot: job for job in fill.awaited_jobs(self.filling)}

    def end(self, job: Running) -> None:
        self.jobs.remove(job)
        self._awaited.pop(job.slot, None)

    def room(self, now: float) -> float:
        """The longest limit that it admits."""
        if not self.closed:
            return math.inf
        return fill_rule.room(self._awaited.values(), (), now) if self.filling else 0


class Pool:
    """A seed gives the same jobs in the same order. A new one is submitted whenever one starts."""

    def __init__(self, size: int, seed: int, limit_of: Callable[[float, random.Random], int]) -> None:
        self.machines = [Machine(f"gpu{number:04d}") for number in range(size)]
        self.now = 0.0
        self.idle_seconds = 0.0
        # Of each job that has started, its length and its time in the queue.
        self.waits: list[tuple[float, float]] = []
        self._dice, self._limit_of, self._numbers = random.Random(seed), limit_of, itertools.count()
        self._queue: dict[int, deque[Submitted]] = {limit: deque() for limit in LIMITS}
        self._ends: list[tuple[float, int, Machine, Running]] = []
        self._free = 0
        for machine in self.machines:
            for _gpu in range(GPUS):
                self._run(machine, self._long_running())
                self._submit()
        # The queue's times of submission need a few rounds to be those of a busy pool.
        self.run_until(24 * HOUR)
        self.waits.clear()

    def run_until(self, then: float) -> None:
        while self._ends and self._ends[0][0] <= then:
            end, _number, machine, job = heapq.heappop(self._ends)
            self._advance(end)
            machine.end(job)
            self._free += 1
            self.match(machine)
        self._advance(then)

    def match(self, machine: Machine) -> None:
        while len(machine.jobs) < GPUS:
            room = machine.room(self.now)
            firsts = [waiting[0] for limit, waiting in self._queue.items() if waiting and limit <= room]
            if not firsts:
                return
            job = self._queue[min(firsts).limit].popleft()
            self.waits.append((job.length, self.now - job.at))
            self._run(machine, Running(self.now, self.now + job.length, job.limit, str(job.number)))
            self._free -= 1
            self._submit()

    def _advance(self, then: float) -> None:
        self.idle_seconds += self._free * (then - self.now)
        self.now = then

    def _run(self, machine: Machine, job: Running) -> None:
        machine.jobs.append(job)
        heapq.heappush(self._ends, (job.end, next(self._numbers), machine, job))

    def _submit(self) -> None:
        length = job_length(self._dice)
        job = Submitted(next(self._numbers), self.now, length, self._limit_of(length, self._dice))
        self._queue[job.limit].append(job)

    def _long_running(self) -> Running:
        """The job that a GPU runs after two weeks of others, so that long ones are as common as in a busy pool."""
        start = end = -2.0 * LONGEST
        while end <= 0:
            start, end = end, end + job_length(self._dice)
        return Running(start, end, self._limit_of(end - start, self._dice), str(next(self._numbers)))
