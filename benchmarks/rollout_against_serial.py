"""Drives the real planner through a simulated rollout, and compares it with `serial` batches of the same size."""

from __future__ import annotations

import math
import random
import statistics
import sys
from dataclasses import dataclass

from ansible_collections.gpufleet.htcondor.benchmarks._pool_model import GPUS, HOUR, LONGEST, PASS, WORK, job_length
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._rollout.choice import choose
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._rollout.ledger import budget_of
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._rollout.nodes import (
    Budget,
    Elsewhere,
    Job,
    Node,
    Rules,
)

# For a backfill job to start, and to leave: HTCondor's default negotiation interval and vacate time.
MATCH, VACATE = 60, 10 * 60
BUDGET = "10%"
SEEDS = {200: 20, 2000: 3}
TARGETS = {"idle": 0.40, "elapsed": 0.60, "wasted": 0.15}


class Machine:
    """Its GPUs take a new job the moment one ends, since the queue is full. A seed gives the same jobs every time."""

    def __init__(self, seed: str) -> None:
        self._seed = seed
        self._lengths = [random.Random(f"{seed}/{gpu}") for gpu in range(GPUS)]
        # Two weeks of jobs come first, so that the long ones are as common as they are in a busy pool.
        self.jobs = [(-2.0 * LONGEST, -2.0 * LONGEST)] * GPUS

    def run_until(self, now: float) -> None:
        for gpu, lengths in enumerate(self._lengths):
            while (end := self.jobs[gpu][1]) <= now:
                self.jobs[gpu] = (end, end + job_length(lengths))

    def running(self, now: float) -> tuple[Job, ...]:
        return tuple(Job(now - start) for start, end in self.jobs if end > now)

    @property
    def last_end(self) -> float:
        return max(end for _start, end in self.jobs)

    def idle_until(self, reopened: float) -> float:
        return sum(reopened - end for _start, end in self.jobs)

    def wasted_with_backfill(self, turn: float) -> float:
        """Backfill jobs are as long as any. One that is evicted loses all its work, since none checkpoints."""
        wasted = 0.0
        for gpu, (_start, free) in enumerate(self.jobs):
            lengths, last_start = random.Random(f"{self._seed}/{gpu}/backfill"), free
            while (end := last_start + MATCH + job_length(lengths)) <= turn:
                wasted, last_start = wasted + MATCH, end
            wasted += turn - last_start + VACATE + WORK
        return wasted


@dataclass(frozen=True)
class Cost:
    """In GPU-hours and hours."""

    idle: float
    elapsed: float
    # Idle, or spent on a job that was then evicted.
    wasted: float


def fleet(size: int, seed: int) -> dict[str, Machine]:
    return {f"gpu{number:04d}": Machine(f"{seed}/{number}") for number in range(size)}


def serial(machines: dict[str, Machine]) -> Cost:
    """A batch begins the moment the last one ends, with no pass to wait for."""
    queue, size = list(machines.values()), budget_of(BUDGET, len(machines))
    now = idle = 0.0
    for first in range(0, len(queue), size):
        batch = queue[first : first + size]
        for machine in batch:
            machine.run_until(now)
        now = max(machine.last_end for machine in batch) + WORK
        idle += sum(machine.idle_until(now) for machine in batch)
    return Cost(idle / HOUR, now / HOUR, idle / HOUR)


def window(machines: dict[str, Machine]) -> Cost:
    rules = Rules({"": Budget(budget_of(BUDGET, len(machines)))})
    closed: set[str] = set()
    reopens: dict[str, float] = {}

    def observe(name: str) -> Node:
        if name in reopens:
            working = reopens[name] > now
            return Node(
                name, change="new", unavailable=working, in_maintenance=working, vouches_for=None if working else "new"
            )
        if name not in closed:
            machines[name].run_until(now)
        is_closed = name in closed
        return Node(
            name,
            change="new",
            owes=True,
            unavailable=is_closed,
            in_maintenance=is_closed,
            jobs=machines[name].running(now),
        )

    now = 0.0
    while len(reopens) < len(machines):
        choice = choose([observe(name) for name in machines], rules, Elsewhere())
        closed.update(choice.close)
        reopens.update(dict.fromkeys(choice.work, now + WORK))
        # The passes before the next of these would choose nothing.
        events = [machines[name].last_end for name in closed - reopens.keys()] + [
            at for at in reopens.values() if at > now
        ]
        now = max(now + PASS, math.ceil(min(events) / PASS) * PASS)
    idle = sum(machines[name].idle_until(at) for name, at in reopens.items())
    # The planner does not see backfill jobs, so they change no node's turn.
    wasted = sum(machines[name].wasted_with_backfill(at - WORK) for name, at in reopens.items())
    return Cost(idle / HOUR, max(reopens.values()) / HOUR, wasted / HOUR)


def main() -> None:
    for size, seeds in SEEDS.items():
        pairs = [(window(fleet(size, seed)), serial(fleet(size, seed))) for seed in range(seeds)]
        for figure, target in TARGETS.items():
            ours, theirs = (statistics.mean(getattr(cost, figure) for cost in costs) for costs in zip(*pairs))
            ratios = [getattr(one, figure) / getattr(other, figure) for one, other in pairs]
            verdict = "met" if ours / theirs <= target else "NOT met"
            sys.stdout.write(
                f"{size} nodes, {figure}: {ours:,.0f} against {theirs:,.0f}, {ours / theirs:.2f} times "
                f"({min(ratios):.2f} to {max(ratios):.2f} over {seeds} seeds); target {target:.2f} {verdict}\n"
            )


if __name__ == "__main__":
    main()
