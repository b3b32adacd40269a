"""Chooses the nodes that get new lines of startd_gpu_config in a pass. That closes none, but a canary goes first."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from .choice import CANARY, FAILURE, speaks_for
from .nodes import Node, Trial


@dataclass
class Reconfigs:
    go: list[str] = field(default_factory=list)
    canaries: list[str] = field(default_factory=list)
    # Each with what it waits for.
    queue: dict[str, str] = field(default_factory=dict)


def choose_reconfigs(nodes: Sequence[Node], budget: int, halted: bool) -> Reconfigs:
    """Lines that differ from host to host would make every node a canary, so the budget limits those too."""
    proven = {trial for node in nodes if node.has_lines for trial in speaks_for(node, node.has_lines)}
    on_trial: set[Trial] = set()
    chosen = Reconfigs()
    waiting = [node for node in nodes if node.owes_lines]
    for node in sorted(waiting, key=lambda node: (not node.fit, node.busyness, node.name)):
        trial = Trial(node.kind, node.owes_lines or "", node.fit)
        if halted:
            chosen.queue[node.name] = FAILURE
        elif trial in proven:
            chosen.go.append(node.name)
        elif trial in on_trial or len(chosen.canaries) >= max(budget, 1):
            chosen.queue[node.name] = CANARY
        else:
            chosen.go.append(node.name)
            chosen.canaries.append(node.name)
            on_trial |= speaks_for(node, trial.change)
    return chosen
