"""Drives the real planner through simulated rollouts that fill their waits, and compares them with ones that do not."""

from __future__ import annotations

import math
import random
import statistics
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from itertools import repeat

from ansible_collections.gpufleet.htcondor.benchmarks._pool_model import (
    GPUS,
    HOUR,
    PASS,
    WORK,
    Machine,
    Pool,
    declared_limit,
    default_limit,
)
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._rollout.choice import Choice, choose
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._rollout.forecast import forecast
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._rollout.ledger import budget_of
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._rollout.nodes import (
    Budget,
    Elsewhere,
    Job,
    Node,
    Rules,
)

MAX_UNAVAILABLE = "10%"
SEEDS = {200: 20, 2000: 3}
LONG_JOB = 24 * HOUR
CHANGE = "new"


@dataclass(frozen=True)
class Case:
    name: str
    limit_of: Callable[[float, random.Random], int] = declared_limit
    fill: bool = True
    max_idle_gpus: str | None = None
    # Release 0.2.0 knew no limits, and chose as the planner does without them.
    sees_limits: bool = True
    sizes: tuple[int, ...] = (200,)


PLAIN = Case("as release 0.2.0", fill=False, sees_limits=False, sizes=tuple(SEEDS))
CASES = (
    Case("fill, 10% idle", max_idle_gpus="10%", sizes=tuple(SEEDS)),
    Case("fill, 5% idle", max_idle_gpus="5%"),
    Case("fill alone"),
    Case("fill, 10% idle, no job declares a limit", default_limit, max_idle_gpus="10%", sizes=tuple(SEEDS)),
)


@dataclass(frozen=True)
class Outcome:
    """In GPU-hours and hours."""

    idle: float
    elapsed: float
    first_forecast: float
    # The mean time in the queue of the long jobs that were submitted during the rollout and have started.
    long_wait: float


class Rollout:
    def __init__(self, case: Case, size: int, seed: int) -> None:
        self._case, self._pool = case, Pool(size, seed, case.limit_of)
        idle_gpus = budget_of(case.max_idle_gpus, size * GPUS) if case.max_idle_gpus else None
        self._rules = Rules({"": Budget(budget_of(MAX_UNAVAILABLE, size), idle_gpus)})
        self._machines = {machine.name: machine for machine in self._pool.machines}
        self._work_ends: dict[str, float] = {}
        self._done: dict[str, Node] = {}
        self._done_before = 0

    def run(self) -> Outcome:
        pool, first_forecast = self._pool, None
        began = pool.now
        while len(self._done) < len(self._machines):
            choice = Choice()
            if not first_forecast or self._may_choose_something():
                nodes, rules = list(map(self._observe, pool.machines)), replace(self._rules, now=pool.now)
                choice = choose(nodes, rules, Elsewhere())
                first_forecast = first_forecast or forecast(nodes, rules, set(choice.close)).ends_by - began
            self._obey(choice)
            self._run_until_next_pass()
        idle, elapsed = pool.idle_seconds, pool.now - began
        # Long jobs that the rollout has held back start soon after it.
        pool.run_until(pool.now + LONG_JOB)
        waits = [wait for length, wait in pool.waits if length > LONG_JOB]
        return Outcome(*(seconds / HOUR for seconds in (idle, elapsed, first_forecast or 0, statistics.mean(waits))))

    def _may_choose_something(self) -> bool:
        """Only saves time. With a budget in nodes, nothing happens until one is idle or done."""
        is_new, self._done_before = len(self._done) > self._done_before, len(self._done)
        return is_new or self._rules.counts_gpus or not all(machine.jobs for machine in self._pool.machines)

    def _observe(self, machine: Machine) -> Node:
        if machine.name in self._done:
            return self._done[machine.name]
        now, sees_limits = self._pool.now, self._case.sees_limits
        return Node(
            machine.name,
            change=CHANGE,
            owes=machine.name not in self._work_ends,
            unavailable=machine.closed,
            in_maintenance=machine.closed,
            committed=machine.name in self._work_ends,
            jobs=tuple([Job(now - job.start, job.limit if sees_limits else math.inf) for job in machine.jobs]),
            gpus=GPUS,
            free_gpus=GPUS - len(machine.jobs),
            has_limits=sees_limits,
            may_fill=self._case.fill,
            fills=machine.filling is not None,
        )

    def _obey(self, choice: Choice) -> None:
        for name in (*choice.close, *choice.reopen, *choice.work):
            self._machines[name].closed, self._machines[name].filling = name not in choice.reopen, None
        self._work_ends.update(dict.fromkeys(choice.work, self._pool.now + WORK))
        for machine in self._pool.machines:
            if self._case.fill and machine.closed and machine.name not in self._work_ends:
                machine.fill()
            self._pool.match(machine)

    def _run_until_next_pass(self) -> None:
        next_pass = self._pool.now + PASS
        for name, end in list(self._work_ends.items()):
            if end <= next_pass:
                self._pool.run_until(end)
                del self._work_ends[name]
                self._done[name], self._machines[name].closed = Node(name, vouches_for=CHANGE), False
                self._pool.match(self._machines[name])
        if len(self._done) < len(self._machines):
            self._pool.run_until(next_pass)


def simulate(case: Case, size: int, seed: int) -> Outcome:
    return Rollout(case, size, seed).run()


def describe(outcomes: list[Outcome], plain: list[Outcome]) -> str:
    parts = []
    for figure in ("idle", "elapsed", "long_wait"):
        ours, theirs = (statistics.mean(getattr(one, figure) for one in runs) for runs in (outcomes, plain))
        parts.append(f"{figure} {ours:,.1f} ({ours / theirs:.3f} times)")
    if math.inf in (one.first_forecast for one in outcomes):
        return ", ".join(parts)
    in_time = sum(one.elapsed <= one.first_forecast for one in outcomes)
    margin = statistics.median(one.first_forecast / one.elapsed for one in outcomes)
    return f"{', '.join(parts)}; {in_time} of {len(outcomes)} end by the forecast, whose median is {margin:.2f} times"


def main() -> None:
    with ProcessPoolExecutor() as workers:
        for size, seeds in SEEDS.items():
            plain: list[Outcome] = []
            for case in (case for case in (PLAIN, *CASES) if size in case.sizes):
                outcomes = list(workers.map(simulate, repeat(case), repeat(size), range(seeds)))
                plain = plain or outcomes
                print(f"{size} nodes, {case.name}: {describe(outcomes, plain)}", file=sys.stdout, flush=True)


if __name__ == "__main__":
    main()
