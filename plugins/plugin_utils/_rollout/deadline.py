"""What a deadline asks of a rollout: when jobs must end, and which running ones stand in the way."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from .choice import unproven_nodes
from .nodes import TURN, Node, Rules


@dataclass(frozen=True)
class Outlook:
    deadline: int
    # No node that owes the change starts a job that could run past this.
    jobs_end_by: int
    # The work alone takes longer than the time that is left.
    lacks_time: bool = False
    # By node, the places in its list of jobs of those that may run too long.
    in_the_way: dict[str, list[int]] = field(default_factory=dict)

    def needs_telling(self, told: Sequence[int]) -> bool:
        """The time moves later as nodes get done. A node hears of that only once it has gained half the distance."""
        if not told or told[1] != self.deadline:
            return True
        return not 1 <= (self.deadline - told[0]) / (self.deadline - self.jobs_end_by) < 2


def outlook(nodes: Sequence[Node], rules: Rules, deadline: int) -> Outlook:
    """Even if all nodes fall idle at the last moment, there is time to work on them, a budget's worth at once."""
    owing = [node for node in nodes if node.owes and not node.new]
    counts = Counter(node.group for node in owing)
    rounds = max((math.ceil(count / _lanes(rules, group)) for group, count in counts.items()), default=1)
    rounds += bool(unproven_nodes(nodes) & {node.name for node in owing}) and len(owing) > 1
    last_starts = [rules.before(deadline, TURN * (number + 1)) for number in range(rounds)]

    in_the_way, later = {}, Counter[str]()
    for node in sorted(owing, key=lambda node: (-node.longest_wait, node.name)):
        time_left = max(last_starts[later[node.group] // _lanes(rules, node.group)] - rules.now, 0)
        if node.longest_wait > time_left:
            in_the_way[node.name] = [place for place, job in enumerate(node.jobs) if job.most_left > time_left]
        else:
            later[node.group] += 1
    return Outlook(deadline, int(last_starts[-1]), last_starts[-1] < rules.now, in_the_way)


def _lanes(rules: Rules, group: str) -> int:
    return max(rules.budgets[group].nodes, 1)
