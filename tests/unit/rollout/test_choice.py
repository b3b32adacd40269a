"""The rules of a rollout, on seeded random fleets."""

import dataclasses
import random
from collections import Counter

import pytest

from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._rollout.choice import choose
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._rollout.ledger import budget_of
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._rollout.nodes import (
    Budget,
    Elsewhere,
    Job,
    Node,
    Rules,
)

SEEDS = range(1500)


def at_most(nodes):
    return Rules({"": Budget(nodes)})


def random_node(name, dice):
    kind, jobs = (
        dice.choice("abc"),
        tuple(Job(dice.uniform(0, 500_000)) for _job in range(dice.choice([0, 0, 1, 3, 8]))),
    )
    change, fit = dice.choice(["new", "new", "new", "other layout"]), dice.random() < 0.85
    owing = Node(name, kind, change, owes=True, jobs=jobs, fit=fit)
    states = {
        owing: 10,
        Node(name, kind, jobs=jobs, vouches_for=change, fit=fit): 1,
        Node(name, kind, jobs=jobs, vouches_for="older"): 1,
        dataclasses.replace(owing, unavailable=True, in_maintenance=True): 1.5,
        dataclasses.replace(owing, unavailable=True, in_maintenance=True, committed=True, jobs=()): 0.3,
        dataclasses.replace(owing, unavailable=True): 0.4,  # cordoned by hand
        dataclasses.replace(owing, unavailable=True, draining=True): 0.4,
        dataclasses.replace(owing, unavailable=True, new=True, committed=True, jobs=()): 1,
        Node(name, unavailable=True): 0.4,  # unreachable
        Node(name, unavailable=True, excused=True): 0.3,
        Node(name, kind, failed=True): 0.2,
    }
    return dice.choices(list(states), list(states.values()))[0]


def counts_for(witness, change, node):
    is_at_work = witness.committed and not witness.new
    return (witness.kind, change) == (node.kind, node.change) and (witness.fit or is_at_work or not node.fit)


@dataclasses.dataclass
class Case:
    nodes: dict
    budget: int
    elsewhere: Elsewhere

    def __post_init__(self):
        self.choice = choose(list(self.nodes.values()), at_most(self.budget), self.elsewhere)
        self.taken_out = [self.nodes[name] for name in self.choice.close if not self.nodes[name].unavailable]
        self.closed_before = sum(
            node.unavailable and not (node.new or node.excused) for node in self.nodes.values()
        ) + (self.elsewhere.closed or 0)
        self.halted = self.elsewhere.failed or any(node.failed for node in self.nodes.values())

    def is_proven(self, node):
        return any(counts_for(other, other.vouches_for, node) for other in self.nodes.values())

    def on_trial(self, waiting):
        """The closed nodes whose success would be proof for that one."""
        closed = [node for node in self.nodes.values() if node.in_maintenance or node.name in self.choice.close]
        return [
            node for node in closed if counts_for(node, node.change, waiting) and not node.new and not node.draining
        ]


@pytest.fixture(scope="module")
def cases():
    made = []
    for seed in SEEDS:
        dice = random.Random(seed)
        nodes = {f"n{number}": random_node(f"n{number}", dice) for number in range(dice.randint(1, 25))}
        elsewhere = Elsewhere(dice.choice([0, 0, 0, 0, 1, 3, None]), failed=dice.random() < 0.03)
        made.append(Case(nodes, dice.randint(0, 12), elsewhere))
    assert sum(bool(case.taken_out) for case in made) > len(made) / 4
    return made


def test_no_pass_goes_over_the_budget(cases):
    for case in cases:
        assert not case.taken_out or case.closed_before + len(case.taken_out) <= case.budget


def test_the_window_is_refilled_unless_a_rule_forbids_it(cases):
    for case in cases:
        if case.halted or case.elsewhere.closed is None or case.closed_before + len(case.taken_out) >= case.budget:
            continue
        for name in case.choice.queue:
            node = case.nodes[name]
            assert not case.is_proven(node)
            assert any(canary.is_idle or not node.is_idle for canary in case.on_trial(node))


def test_every_node_that_owes_is_closed_or_told_what_it_waits_for(cases):
    for case in cases:
        waiting = sorted(name for name, node in case.nodes.items() if node.owes and not node.in_maintenance)
        assert sorted([*case.choice.close, *case.choice.queue]) == waiting


def test_a_failure_or_a_silent_collector_takes_no_node_out_of_service(cases):
    assert all(not case.taken_out for case in cases if case.halted or case.elsewhere.closed is None)


def test_new_nodes_always_go_at_once(cases):
    for case in cases:
        new = {name for name, node in case.nodes.items() if node.new}
        assert new <= set(case.choice.close) & set(case.choice.work)


def test_a_second_canary_is_closed_only_to_relieve_a_busy_one_and_one_gets_the_change(cases):
    for case in cases:
        for node in case.taken_out:
            others = [other for other in case.on_trial(node) if other != node and other.fit == node.fit]
            assert case.is_proven(node) or all(node.is_idle and not other.is_idle for other in others)
        tried = [case.nodes[name] for name in case.choice.work]
        first_tries = Counter(node.trial for node in tried if not case.is_proven(node) and not node.committed)
        assert set(first_tries.values()) <= (set() if case.halted else {1})


def test_canaries_get_the_budget_before_other_nodes(cases):
    for case in cases:
        if any(case.is_proven(node) for node in case.taken_out):
            assert all(
                case.is_proven(case.nodes[name]) or case.on_trial(case.nodes[name]) for name in case.choice.queue
            )


def test_an_idle_node_never_waits_behind_a_busy_one_of_its_kind(cases):
    for case in cases:
        busy = {node.trial for node in case.taken_out if node.jobs}
        assert not any(case.nodes[name].is_idle and case.nodes[name].trial in busy for name in case.choice.queue)


def test_a_node_waits_only_for_a_canary_whose_proof_will_count(cases):
    waiting = [(case, name) for case in cases for name, obstacle in case.choice.queue.items() if obstacle == "canary"]
    assert waiting
    assert all(case.on_trial(case.nodes[name]) for case, name in waiting)


def test_a_node_without_a_working_gpu_proves_nothing():
    sick = Node("sick", "a", vouches_for="new", fit=False)
    others = [Node(name, "a", "new", owes=True) for name in ("n1", "n2")]
    assert choose([sick, *others], at_most(5), Elsewhere()).queue == {"n2": "canary"}
    assert choose([dataclasses.replace(sick, fit=True), *others], at_most(5), Elsewhere()).work == ["n1", "n2"]


def test_only_a_closed_node_without_jobs_or_a_drain_is_worked_on(cases):
    for case in cases:
        for node in map(case.nodes.get, case.choice.work):
            assert node.in_maintenance or node.name in case.choice.close
            assert (node.owes, node.jobs, node.draining) == (True, (), False)


def test_the_order_of_the_inventory_does_not_matter(cases):
    for seed, case in enumerate(cases[:300]):
        shuffled = random.Random(seed).sample(list(case.nodes.values()), len(case.nodes))
        assert choose(shuffled, at_most(case.budget), case.elsewhere) == case.choice


@pytest.mark.parametrize("seed", range(40))
def test_a_whole_rollout_ends_within_the_budget(seed):
    dice = random.Random(seed)
    nodes = {
        f"n{n}": Node(
            f"n{n}",
            dice.choice("abc"),
            dice.choice("xy"),
            owes=True,
            jobs=(Job(1),) * dice.randint(0, 4),
            fit=n % 7 > 0,
        )
        for n in range(30)
    }
    budget = dice.randint(1, 6)
    for _pass in range(500):
        choice = choose(list(nodes.values()), at_most(budget), Elsewhere())
        for name in choice.close:
            nodes[name] = dataclasses.replace(nodes[name], unavailable=True, in_maintenance=True)
        assert sum(node.unavailable for node in nodes.values()) <= budget
        for name, node in nodes.items():
            if name in choice.work:
                nodes[name] = Node(name, node.kind, vouches_for=node.change, fit=node.fit)
            elif node.in_maintenance and dice.random() < 0.5:
                nodes[name] = dataclasses.replace(node, jobs=node.jobs[1:])
    assert all(node.vouches_for for node in nodes.values())


@pytest.mark.parametrize(
    ("setting", "size", "budget"),
    [
        ("10%", 4, 1),
        ("10%", 29, 2),
        ("10%", 2000, 200),
        ("29%", 100, 29),
        ("2.5%", 200, 5),
        ("3", 2, 3),
        ("0", 9, 0),
        ("0%", 9, 0),
    ],
)
def test_a_share_is_rounded_down_to_at_least_one_node(setting, size, budget):
    assert budget_of(setting, size) == budget
