"""Budgets of idle GPUs and of groups, windows and deadlines, on seeded random fleets."""

import random
from collections import Counter
from dataclasses import replace

import pytest

from ansible_collections.gpufleet.htcondor.benchmarks import rollout as simulation
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._rollout.choice import choose
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._rollout.deadline import outlook
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._rollout.nodes import (
    HOUR,
    TURN,
    Budget,
    Elsewhere,
    Job,
    Node,
    Rules,
)
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.window import read_window

MONDAY, DAY = 1_798_416_000, 24 * HOUR
GPUS = 4
WINDOWS = [None, None, read_window("Mon-Thu 08:00-16:00"), read_window("Sat 02:00-08:00")]


def random_job(dice):
    limit = dice.choice([1, 4, 24, 168]) * HOUR
    return Job(dice.uniform(0, limit), limit)


def with_jobs(node, jobs):
    return replace(node, jobs=tuple(jobs), free_gpus=GPUS - len(jobs))


def random_fleet(dice, closed_share):
    fill = dice.random() < 0.7
    nodes = [Node("proof", vouches_for="new", group="a")] if dice.random() < 0.8 else []
    for number in range(dice.randint(1, 25)):
        closed, cordoned = dice.random() < closed_share, dice.random() < closed_share / 6
        node = Node(f"n{number}", change="new", owes=True, group=dice.choice("ab"), gpus=GPUS, has_limits=True)
        node = replace(node, may_fill=fill, unavailable=closed or cordoned, in_maintenance=closed, held=cordoned)
        nodes.append(with_jobs(node, [random_job(dice) for _job in range(dice.choice([0, 1, 3, 4, 4, 4]))]))
    counts_gpus = dice.random() < 0.7
    budgets = {group: Budget(dice.randint(1, 4), dice.randint(1, 16) if counts_gpus else None) for group in "ab"}
    return nodes, Rules(budgets, dice.choice(WINDOWS), dice.random() < 0.1, MONDAY + dice.uniform(0, 7 * DAY))


def obeying(nodes, choice):
    closed = {**dict.fromkeys(choice.close, True), **dict.fromkeys(choice.reopen, False)}
    return [
        replace(node, in_maintenance=now, unavailable=now or node.held, fills=now and node.may_fill)
        for node in nodes
        for now in [closed.get(node.name, node.in_maintenance)]
    ]


def idle_gpus(nodes, group):
    return sum(node.free_gpus for node in nodes if node.group == group and node.in_maintenance and not node.held)


@pytest.fixture(scope="module")
def cases():
    made = []
    for seed in range(1500):
        dice = random.Random(seed)
        nodes, rules = random_fleet(dice, dice.choice([0, 0.2, 0.7]))
        choice = choose(nodes, rules, Elsewhere())
        made.append(({node.name: node for node in nodes}, rules, choice, obeying(nodes, choice)))
    assert all(sum(bool(getattr(case[2], order)) for case in made) > 200 for order in ("close", "work", "reopen"))
    return made


def test_no_closing_takes_a_group_over_either_budget(cases):
    for before, rules, choice, after in cases:
        for group in {before[name].group for name in choice.close if not before[name].unavailable}:
            budget = rules.budgets[group]
            closed = [node for node in after if node.group == group and node.unavailable]
            taking_none = [node for node in closed if budget.idle_gpus is None or not node.fill_room]
            assert len(taking_none) <= budget.nodes
            if budget.idle_gpus is not None and not rules.hurried and sum(not node.held for node in closed) > 1:
                assert idle_gpus(after, group) <= budget.idle_gpus


def test_nodes_that_fill_their_wait_are_closed_beyond_the_budget_in_nodes(cases):
    def is_beyond(rules, nodes):
        return sum(node.unavailable for node in nodes if node.group == "a") > rules.budgets["a"].nodes

    beyond = [
        rules
        for before, rules, _choice, after in cases
        if is_beyond(rules, after) and not any(node.unavailable for node in before.values())
    ]
    assert beyond
    assert all(rules.counts_gpus for rules in beyond)


def test_too_many_idle_gpus_reopen_the_nodes_with_the_longest_wait_but_never_the_last(cases):
    for before, rules, choice, after in cases:
        if rules.window or rules.hurried or not rules.counts_gpus or "proof" not in before:
            continue
        for group in "ab":
            waiting = [
                node for node in after if node.group == group and node.in_maintenance and node.jobs and not node.held
            ]
            stayed = [node for node in waiting if node.name not in choice.close]
            reopened = [before[name] for name in choice.reopen if before[name].group == group]
            assert idle_gpus(stayed, group) <= rules.budgets[group].idle_gpus or len(stayed) == 1
            assert stayed or not reopened
            for node in reopened:
                rivals = [one for one in stayed if one.free_gpus and not one.fill_room and not node.fill_room]
                assert all(one.likely_wait <= node.likely_wait for one in rivals)


def test_a_cordoned_node_is_never_reopened(cases):
    assert not any(before[name].held for before, _rules, choice, _after in cases for name in choice.reopen)


def test_passes_in_which_nothing_happens_come_to_rest(cases):
    for _before, rules, _choice, after in cases:
        nodes = after
        for _pass in range(3):
            nodes = obeying(nodes, choice := choose(nodes, rules, Elsewhere()))
        assert (choice.close, choice.reopen) == ([], [])


def test_work_begins_only_in_the_window_and_no_node_is_idle_for_one_that_is_days_away(cases):
    for _before, rules, choice, after in cases:
        assert not (rules.until_window() and choice.work)
        if rules.until_window() > DAY:
            assert not any(node.in_maintenance and node.is_idle and not node.held for node in after)


def test_no_more_nodes_are_worked_on_at_once_than_the_budget_and_none_after_a_failure(cases):
    for before, rules, choice, _after in cases:
        if rules.counts_gpus:
            at_once = Counter(before[name].group for name in choice.work)
            assert all(count <= rules.budgets[group].nodes for group, count in at_once.items())
            assert not choose(list(before.values()), rules, Elsewhere(failed=True)).work


def test_until_the_canary_has_passed_no_other_busy_node_is_closed(cases):
    for before, _rules, choice, _after in cases:
        if "proof" not in before:
            assert sum(bool(before[name].jobs) and not before[name].held for name in choice.close) <= 1


def test_the_canary_is_the_node_whose_jobs_must_end_soon():
    nodes = [
        Node(name, owes=True, jobs=(Job(age * HOUR, limit * HOUR),) * 2)
        for name, age, limit in (("young", 1, 168), ("ending", 23, 24), ("old", 30, 72))
    ]
    assert choose(nodes, Rules({"": Budget(3)}), Elsewhere()).canaries == ["ending"]


def test_near_the_deadline_a_node_that_waits_makes_room_for_an_idle_one():
    slow = Node("slow", owes=True, unavailable=True, in_maintenance=True, jobs=(Job(HOUR, 168 * HOUR),))
    nodes = [replace(slow, change="new"), Node("idle", change="new", owes=True), Node("proof", vouches_for="new")]
    assert choose(nodes, Rules({"": Budget(1)}), Elsewhere()).work == []
    hurried = choose(nodes, Rules({"": Budget(1)}, hurried=True), Elsewhere())
    assert (hurried.reopen, hurried.work) == (["slow"], ["idle"])


def roll_out(nodes, rules, dice, jobs_end_by=float("inf"), deadline=float("inf")):
    """Returns when the last node is done. Every job runs to its limit, and the queue has jobs of every kind."""
    for _pass in range(20_000):
        choice = choose(nodes, replace(rules, hurried=jobs_end_by <= rules.now < deadline), Elsewhere())
        nodes = [
            Node(node.name, vouches_for="new", group=node.group) if node.name in choice.work else node
            for node in obeying(nodes, choice)
        ]
        rules = replace(rules, now=rules.now + TURN)
        if not any(node.owes for node in nodes):
            return rules.now
        for place, node in enumerate(nodes):
            jobs = [Job(job.age + TURN, job.limit) for job in node.jobs if job.most_left > TURN]
            room = min(with_jobs(node, jobs).fill_room if node.unavailable else float("inf"), jobs_end_by - rules.now)
            new = Job(0, random_job(dice).limit)
            nodes[place] = with_jobs(node, [*jobs, new][:GPUS] if node.owes and new.limit <= room else jobs)
    pytest.fail("The rollout does not end.")


@pytest.mark.parametrize("seed", range(12))
def test_every_rollout_ends(seed):
    dice = random.Random(seed)
    nodes, rules = random_fleet(dice, 0)
    assert roll_out(nodes[:9], rules, dice) > rules.now


@pytest.mark.parametrize("seed", range(12))
def test_a_deadline_that_nothing_is_in_the_way_of_is_met(seed):
    dice = random.Random(seed)
    nodes, rules = random_fleet(dice, 0)
    rules = replace(rules, now=rules.now // TURN * TURN)
    deadline = rules.now + 23 * DAY if rules.window else rules.now + 8 * DAY
    found = outlook(nodes, rules, deadline)
    assert (found.in_the_way, found.lacks_time) == ({}, False)
    assert roll_out(nodes, rules, dice, found.jobs_end_by, deadline) <= deadline


def test_a_simulated_rollout_that_fills_its_waits_loses_little_and_ends_by_its_forecast():
    plain, filled = (simulation.simulate(case, 40, seed=0) for case in (simulation.PLAIN, simulation.CASES[0]))
    assert filled.idle < plain.idle / 5
    assert filled.elapsed < min(plain.elapsed, filled.first_forecast)
