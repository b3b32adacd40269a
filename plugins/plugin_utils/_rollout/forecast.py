"""When a rollout will be over, from the limits and ages of the jobs that run now."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from .choice import unproven_nodes
from .ledger import Ledger, shortest_limit
from .nodes import TURN, Elsewhere, Node, Rules

# At the end of a filled wait, a GPU stands idle for about this many of the shortest jobs' limits.
_UNFILLED = 2
# The planner closes each node at a good moment, so it waits only for this share of the usual time.
_BEST_FIRST = 0.75


@dataclass(frozen=True)
class Forecast:
    # Infinite where a job has no limit.
    ends_by: float
    # The nodes with the jobs that may run longest, the last first.
    last_nodes: list[Node] = field(default_factory=list)
    # Every node is closed, so only the time for the work is an estimate.
    is_bound: bool = False


def forecast(nodes: Sequence[Node], rules: Rules, closed: Collection[str], cut_off: float = math.inf) -> Forecast:
    """`closed` are the nodes that are closed after this pass. No new job can run past `cut_off`."""
    owing = sorted((node for node in nodes if node.owes), key=lambda node: (-node.longest_wait, node.name))
    queued = [node for node in owing if node.name not in closed]
    running_end = max((node.longest_wait for node in owing), default=0)
    # The last node to be closed may just have started a job as long as any that runs now.
    longest = max((job.limit for node in nodes for job in node.jobs if job.limit < math.inf), default=0)
    last_wait = max((min(longest if node.has_limits else math.inf, node.evicts_in) for node in queued), default=0)
    if math.inf in (running_end, last_wait):
        return Forecast(math.inf, owing)

    groups = {node.group for node in owing}
    rounds = max(
        (
            math.ceil(sum(node.group == group and not node.new for node in owing) / max(rules.budgets[group].nodes, 1))
            for group in groups
        ),
        default=0,
    )
    work_end = rules.after(rules.now, max(rounds, 1) * TURN)
    last_idle = running_end
    if queued:
        last_closing = _canary_wait(nodes, closed) + max(
            _until_all_are_closed(nodes, rules, closed, group) for group in groups
        )
        last_idle = max(running_end, min(last_closing + last_wait, cut_off - rules.now + (rounds - 1) * TURN))
    return Forecast(max(work_end, rules.after(rules.now + last_idle, TURN)), owing, is_bound=not queued)


def _canary_wait(nodes: Sequence[Node], closed: Collection[str]) -> float:
    unproven = unproven_nodes(nodes)
    canaries = (node for node in nodes if node.owes and node.name in unproven and node.name in closed)
    return max(((node.likely_wait + node.longest_wait) / 2 + TURN for node in canaries), default=0)


def _until_all_are_closed(nodes: Sequence[Node], rules: Rules, closed: Collection[str], group: str) -> float:
    """What the nodes before the last will spend of each budget, divided by that budget.

    In a pool that stays as it is, the time that jobs have left is spread as their ages are. So a node's oldest job
    stands for the wait of a node that is closed later, and the ages of its others for the time for which they fill it.
    """
    members = [node for node in nodes if node.group == group and node.owes and not node.new]
    out_for_good = [node for node in nodes if node.group == group and node.is_missed and not node.owes]
    shortest = shortest_limit(nodes)
    ledger = Ledger([], rules, Elsewhere(), shortest)
    node_times, gpu_times = [], []
    for node in members:
        fills = ledger.takes_fillers(node)
        oldest = max((job.age for job in node.jobs), default=0)
        wait = node.longest_wait if node.name in closed else min(_BEST_FIRST * oldest, node.evicts_in)
        turn = TURN + rules.until_window(wait)
        unfilled = _UNFILLED * shortest if fills else math.inf
        node_times.append(turn + (wait if ledger.counts_as_unavailable(node) else min(wait, unfilled)))
        ages = [*(job.age for job in node.jobs), *[0] * node.free_gpus]
        gpu_times.append(
            node.gpus * (turn + sum(min(max(wait - age, 0), unfilled) for age in ages) / max(len(ages), 1))
        )
    if all(node.name in closed for node in members):
        return 0
    budget, before_last = rules.budgets[group], (len(members) - 1) / len(members)
    by_nodes = sum(node_times) / max(budget.nodes - len(out_for_good), 1)
    # One node may always be closed.
    by_gpus = min(sum(gpu_times) / budget.idle_gpus, sum(node_times)) if budget.idle_gpus else 0
    return before_last * max(by_nodes, by_gpus)
