"""Who gets new lines of startd_gpu_config, on seeded random fleets."""

import dataclasses
import random

import pytest

from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._rollout.nodes import Job, Node
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._rollout.raw_lines import choose_reconfigs


def random_fleet(dice):
    """Some nodes are sick, some cannot be reached, and in some fleets each has lines of its own."""
    lines = dice.choice([["x"], ["x", "y"], [str(number) for number in range(99)]])
    return [
        Node(
            f"n{number}",
            dice.choice("ab"),
            jobs=(Job(60),) * dice.choice([0, 1, 4]),
            fit=dice.random() < 0.8,
            owes_lines=dice.choice(lines) if dice.random() < 0.9 else None,
        )
        for number in range(dice.randint(1, 30))
    ]


def counts_for(witness, lines, node):
    return (witness.kind, lines) == (node.kind, node.owes_lines) and (witness.fit or not node.fit)


@pytest.mark.parametrize("seed", range(60))
def test_every_node_gets_its_lines_as_a_canary_or_after_one_that_counts(seed):
    dice = random.Random(seed)
    nodes, budget = random_fleet(dice), dice.randint(0, 4)
    while waiting := [node for node in nodes if node.owes_lines]:
        chosen = choose_reconfigs(nodes, budget, halted=False)
        assert chosen.go
        assert sorted([*chosen.go, *chosen.queue]) == sorted(node.name for node in waiting)
        canaries = [node for node in waiting if node.name in chosen.canaries]
        assert len(canaries) <= max(budget, 1)
        for node in waiting:
            is_proven = any(counts_for(other, other.has_lines, node) for other in nodes)
            assert is_proven == (node.name in chosen.go and node not in canaries)
            rivals = [other for other in canaries if other != node and counts_for(other, other.owes_lines, node)]
            assert not (rivals and node in canaries)
            assert all(len(other.jobs) <= len(node.jobs) for other in rivals if other.fit == node.fit)
        assert not choose_reconfigs(nodes, budget, halted=True).go
        nodes = [
            dataclasses.replace(node, owes_lines=None, has_lines=node.owes_lines) if node.name in chosen.go else node
            for node in nodes
        ]
