"""What closed nodes cost, and how much of each group's budget is left."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from .nodes import Elsewhere, Node, Rules

# The share of a closed node's busy GPUs that is kept free in the budget, since their jobs will end. Without it a whole
# fleet of full nodes would be closed at once, and most of them reopened soon after.
_RESERVE_WITH_FILLERS, _RESERVE = 0.04, 0.25


def budget_of(setting: str, whole: int) -> int:
    """A count, or a share that is rounded down to no less than one. A share of 0% is none."""
    if setting.endswith("%"):
        share = float(setting[:-1])
        return max(1 if share else 0, math.floor(round(share * whole / 100, 6)))
    return int(setting)


def shortest_limit(nodes: Iterable[Node]) -> float:
    """The running jobs show what users ask for."""
    return min((job.limit for node in nodes for job in node.jobs if job.limit), default=math.inf)


class Ledger:
    def __init__(self, closed: Sequence[Node], rules: Rules, elsewhere: Elsewhere, shortest: float) -> None:
        self._rules, self._shortest = rules, shortest
        self.nodes = Counter(
            {group: (elsewhere.closed or 0) + elsewhere.closed_by_group.get(group, 0) for group in rules.budgets}
        )
        self.idle_gpus: Counter[str] = Counter()
        # GPUs that closed nodes are likely to leave idle soon.
        self._reserved = dict.fromkeys(rules.budgets, 0.0)
        self._waiting: Counter[str] = Counter()
        for node in closed:
            self.book(node)

    def book(self, node: Node, times: int = 1) -> None:
        self.nodes[node.group] += times * self.counts_as_unavailable(node)
        if self._is_closed_by_rollout(node):
            self.idle_gpus[node.group] += times * node.free_gpus
            self._reserved[node.group] += times * self._reserve(node)
            self._waiting[node.group] += times

    def takes_fillers(self, node: Node) -> bool:
        return node.fill_room >= self._shortest

    def counts_as_unavailable(self, node: Node) -> bool:
        return not (node.new or node.excused or (self._rules.counts_gpus and self.takes_fillers(node)))

    def nodes_left(self, group: str) -> int:
        return self._rules.budgets[group].nodes - self.nodes[group]

    def has_too_many_idle(self, group: str) -> bool:
        most = self._rules.budgets[group].idle_gpus
        return most is not None and self.idle_gpus[group] > most

    def has_node_room(self, node: Node) -> bool:
        """Even a node that goes on taking jobs will need room for its work."""
        budget = self._rules.budgets[node.group]
        return budget.nodes > 0 and self.nodes_left(node.group) >= self.counts_as_unavailable(node)

    def has_gpu_room(self, node: Node) -> bool:
        """One node may always be closed, or a budget smaller than a node would never let the rollout end."""
        most, group = self._rules.budgets[node.group].idle_gpus, node.group
        if most is None or (most > 0 and not self._waiting[group]):
            return True
        return most > 0 and self.idle_gpus[group] + self._reserved[group] + node.free_gpus + self._reserve(node) <= most

    def _reserve(self, node: Node) -> float:
        return (node.gpus - node.free_gpus) * (_RESERVE_WITH_FILLERS if self.takes_fillers(node) else _RESERVE)

    @staticmethod
    def _is_closed_by_rollout(node: Node) -> bool:
        return not (node.new or node.held or node.draining) and (node.in_maintenance or not node.unavailable)
