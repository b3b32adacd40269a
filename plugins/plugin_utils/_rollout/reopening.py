"""Chooses the closed nodes that go back to the queue, because their wait costs more than the rules allow."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from .ledger import Ledger, shortest_limit
from .nodes import HOUR, Elsewhere, Node, Rules

# For which a node may stand idle until the window opens. A night is no reason to give up a week's wait.
LONGEST_IDLE = 24 * HOUR


def choose_reopenings(
    nodes: Sequence[Node], rules: Rules, elsewhere: Elsewhere, unproven: set[str], halted: bool
) -> list[str]:
    waiting = [node for node in nodes if node.in_maintenance and node.is_untouched]
    until_window = rules.until_window()
    chosen = {node.name for node in waiting if node.is_idle and until_window > LONGEST_IDLE}
    can_work = not until_window and not halted

    # A node that is worked on now is back in a moment, and no reason to give up another's wait.
    lasting = [node for node in nodes if node.unavailable and node.name not in chosen]
    lasting = [node for node in lasting if not (node.in_maintenance and node.is_idle and (can_work or node.committed))]
    ledger = Ledger(lasting, rules, elsewhere, shortest_limit(nodes))
    idle_in_queue = Counter(
        node.group
        for node in nodes
        if rules.hurried and can_work and node.is_untouched and node.is_idle and not node.in_maintenance
        if node.name not in unproven
    )

    candidates = [node for node in lasting if node.in_maintenance and node.is_untouched and node.name not in unproven]
    left = Counter(node.group for node in candidates)
    for node in sorted(candidates, key=lambda node: (node.likely_wait, node.name), reverse=True):
        group, counts = node.group, ledger.counts_as_unavailable(node)
        is_over = (node.free_gpus and ledger.has_too_many_idle(group)) or (
            counts and ledger.nodes_left(group) < 0 and (rules.counts_gpus or node.fills)
        )
        is_in_the_way = counts and idle_in_queue[group] > max(ledger.nodes_left(group), 0)
        # The last one stays, so that the rollout ends.
        if (is_over and left[group] > 1) or is_in_the_way:
            chosen.add(node.name)
            ledger.book(node, -1)
            left[group] -= 1
    return sorted(chosen)
