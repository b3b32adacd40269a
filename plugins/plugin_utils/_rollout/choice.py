"""Chooses the nodes that a pass closes, works on and reopens. A pure function of what the nodes say."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from .ledger import Ledger, shortest_limit
from .nodes import Elsewhere, Node, Rules, Trial
from .reopening import LONGEST_IDLE, choose_reopenings


@dataclass
class Choice:
    close: list[str] = field(default_factory=list)
    # Closed, now or earlier, and idle.
    work: list[str] = field(default_factory=list)
    # They go back to the queue without their change.
    reopen: list[str] = field(default_factory=list)
    # Closed to be the first of their kind to get a change.
    canaries: list[str] = field(default_factory=list)
    # In the order of their turns, each with what it waits for.
    queue: dict[str, str] = field(default_factory=dict)


FAILURE, COLLECTOR, CANARY, BUDGET, IDLE_GPUS, WINDOW = "failure", "collector", "canary", "budget", "idle", "window"


def speaks_for(node: Node, change: str) -> set[Trial]:
    """The trials that this node's success with that change settles. Work in hand may have stopped its GPUs."""
    return {Trial(node.kind, change, fit) for fit in (False, node.fit or (node.committed and not node.new))}


def is_halted(nodes: Sequence[Node], elsewhere: Elsewhere) -> bool:
    return elsewhere.failed or any(node.failed for node in nodes)


def unproven_nodes(nodes: Sequence[Node]) -> set[str]:
    proven = {trial for node in nodes if node.vouches_for for trial in speaks_for(node, node.vouches_for)}
    return {node.name for node in nodes if not node.new and node.trial not in proven}


def choose(nodes: Sequence[Node], rules: Rules, elsewhere: Elsewhere) -> Choice:
    halted, unproven = is_halted(nodes, elsewhere), unproven_nodes(nodes)
    choice = Choice(reopen=choose_reopenings(nodes, rules, elsewhere, unproven, halted))
    reopening = set(choice.reopen)
    staying = [node for node in nodes if node.name not in reopening]
    canaries = _closed_canaries(staying, unproven)
    ledger = Ledger([node for node in staying if node.unavailable], rules, elsewhere, shortest_limit(nodes))

    for node in _in_turn([node for node in nodes if node.owes and not node.in_maintenance], unproven, canaries):
        needs_proof = node.name in unproven and not node.draining
        awaits_canary = needs_proof and not canaries.lack(node)
        obstacle = _obstacle(node, rules, ledger, halted, elsewhere, awaits_canary)
        if obstacle:
            choice.queue[node.name] = obstacle
            continue
        choice.close.append(node.name)
        if not node.unavailable:
            ledger.book(node)
        if needs_proof and canaries.lack(node):
            choice.canaries.append(node.name)
            canaries.add(node)

    closing = set(choice.close)
    ready = [node for node in staying if node.owes and node.is_idle and (node.in_maintenance or node.name in closing)]
    choice.work = _may_be_worked_on(ready, rules, unproven, halted)
    return choice


def _obstacle(
    node: Node, rules: Rules, ledger: Ledger, halted: bool, elsewhere: Elsewhere, awaits_canary: bool
) -> str | None:
    if node.new or node.committed:
        return None
    if halted:
        return FAILURE
    if node.unavailable and not node.draining:
        return None
    if elsewhere.closed is None:
        return COLLECTOR
    if node.draining:
        # It counts already. But our closure outlasts the drain, and defragmentation moves on to the next node.
        return None if ledger.nodes_left(node.group) >= 0 else BUDGET
    return CANARY if awaits_canary else _why_not_now(node, rules, ledger)


def _why_not_now(node: Node, rules: Rules, ledger: Ledger) -> str | None:
    if node.is_idle and rules.until_window():
        return WINDOW
    if not ledger.has_node_room(node):
        return BUDGET
    if not ledger.has_gpu_room(node) and not (rules.hurried and node.is_idle):
        return IDLE_GPUS
    # Fillers also bridge the time until the window.
    return WINDOW if not node.can_fill and rules.until_window(node.likely_wait) > LONGEST_IDLE else None


@dataclass
class _Canaries:
    """The trials for which a node is closed, and those of them whose node need not wait for jobs."""

    closed: set[Trial] = field(default_factory=set)
    idle: set[Trial] = field(default_factory=set)

    def add(self, node: Node) -> None:
        self.closed |= speaks_for(node, node.change)
        self.idle |= speaks_for(node, node.change) if node.is_idle else set()

    def lack(self, node: Node) -> bool:
        """An idle node takes over from a canary that still waits for its jobs."""
        return node.trial not in (self.idle if node.is_idle else self.closed)


def _closed_canaries(nodes: Sequence[Node], unproven: set[str]) -> _Canaries:
    canaries = _Canaries()
    for node in nodes:
        # A drain may never end, so nobody waits for a node that has one.
        if node.in_maintenance and node.name in unproven and not node.draining:
            canaries.add(node)
    return canaries


def _in_turn(candidates: list[Node], unproven: set[str], canaries: _Canaries) -> list[Node]:
    """A canary for each trial that needs one, and then the rest. Those that cost no budget come before both."""
    ordered = sorted(candidates, key=lambda node: (not node.unavailable, node.busyness, node.name))
    firsts: dict[Trial, str] = {}
    for node in ordered:
        if node.name in unproven and canaries.lack(node) and not node.draining:
            firsts.setdefault(node.trial, node.name)
    return sorted(ordered, key=lambda node: (not node.unavailable, firsts.get(node.trial) != node.name))


def _may_be_worked_on(ready: list[Node], rules: Rules, unproven: set[str], halted: bool) -> list[str]:
    """Several nodes may have been closed for a change that was then altered. Still only one makes each trial."""
    trying = {
        trial for node in ready if node.committed and node.name in unproven for trial in speaks_for(node, node.change)
    }
    # With a budget of idle GPUs, more nodes can be closed than a bad change may reach at once.
    pauses = rules.until_window() > 0 or (halted and rules.counts_gpus)
    at_work = Counter(node.group for node in ready if node.committed and not node.new)
    chosen = []
    for node in sorted(ready, key=lambda node: (not node.fit, node.name)):
        if not node.committed:
            is_full = rules.counts_gpus and at_work[node.group] >= max(rules.budgets[node.group].nodes, 1)
            if pauses or is_full or (node.name in unproven and (halted or node.trial in trying)):
                continue
            trying |= speaks_for(node, node.change) if node.name in unproven else set()
            at_work[node.group] += 1
        chosen.append(node.name)
    return chosen
