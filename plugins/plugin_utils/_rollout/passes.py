"""Turns the hosts' standings into the orders for one pass."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils._system.errors import Failure
from .._settings.moments import read_moment
from .._settings.window import read_window
from . import deadline, progress
from .choice import BUDGET, COLLECTOR, IDLE_GPUS, Choice, choose, is_halted
from .forecast import forecast
from .ledger import budget_of
from .messages import grouped_messages
from .nodes import Budget, Elsewhere, Node, Rules
from .raw_lines import Reconfigs, choose_reconfigs
from .schedule import Schedule
from .standing import ACTIVE, PASSED_OVER, Standing, as_node
from .terms import Terms, common_terms, groups_of

_SHORTEST_WAIT, _LONGEST_WAIT = 10, 300
_SCOUTS = 3


@dataclass(frozen=True)
class Fleet:
    """`standings` has the hosts that are in the run."""

    standings: Mapping[str, Standing]
    outside: Sequence[str] = ()
    hostvars: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    @property
    def is_limited(self) -> bool:
        return bool(self.outside)


@dataclass
class Orders:
    """`number` and `wait_until` are for the pass that follows. Hosts are the keys of mappings, for quick tests."""

    number: int
    began: float
    limited: bool
    again: bool = True
    wait_until: float = 0
    # To be closed, or to have their closure brought up to date. The value says whether to work on the host too.
    act: dict[str, bool] = field(default_factory=dict)
    # To load the new lines of startd_gpu_config.
    reconfigure: dict[str, bool] = field(default_factory=dict)
    # To be open and wait for their turn, knowing the deadline.
    queued: dict[str, bool] = field(default_factory=dict)
    # The next time in which no node is worked on, from start to end.
    gap: list[int] = field(default_factory=list)
    # The time by which new jobs must end, and the deadline itself.
    deadline: list[int] = field(default_factory=list)
    # They ask the collector for failures outside the fleet. In a limited run every host asks.
    scouts: list[str] = field(default_factory=list)
    # What the scouts show in their ads.
    progress: dict[str, Any] = field(default_factory=dict)
    # Not while a failure stands or the window is shut, since the work might not follow.
    evicts: bool = False
    # Their turn has come, so they take no more backfill or fillers.
    due: dict[str, bool] = field(default_factory=dict)
    queue: dict[str, str] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    stats: dict[str, Any] = field(default_factory=dict)


def begin(fleet: Fleet, now: float) -> Orders:
    return Orders(number=1, began=now, limited=fleet.is_limited, scouts=_scouts(fleet))


def _scouts(fleet: Fleet) -> list[str]:
    active = (name for name, one in fleet.standings.items() if one.outcome == ACTIVE and one.running and not one.new)
    return list(itertools.islice(active, _SCOUTS))


def next_orders(
    fleet: Fleet, last: Mapping[str, Any], settings: Mapping[str, Any], now: float, preview: bool
) -> Orders:
    """A host takes part only if it was observed for this very pass. Raises Failure for variables that disagree."""
    overview = _overview(fleet, _common_terms(fleet), last["number"], now)
    standings, choice, reconfigs, outlook = (
        overview.standings,
        overview.choice,
        overview.reconfigs,
        overview.schedule.outlook,
    )
    rules = overview.rules
    evicts = not overview.failures and not rules.until_window()
    gap = rules.window.next_gap(now) if rules.window else []
    # Without a rollout that goes on, a deadline would keep jobs out for nothing.
    outlook = outlook if outlook and outlook.deadline > now and overview.schedule.forecast else None

    def misses_deadline(name: str) -> bool:
        told = standings[name].deadline
        may_know = outlook and standings[name].has_limits and not standings[name].stays_closed
        return outlook.needs_telling(told) if outlook and may_know else bool(told) and not outlook

    # A closed node is told what this run declares, and later what has changed for it.
    reopening = set(choice.reopen)
    waiting = [node.name for node in overview.nodes if node.owes and node.in_maintenance and node.name not in reopening]
    told = [
        name
        for name in waiting
        if last["number"] == 1
        or (evicts and _is_overdue(standings[name]))
        or _has_old_filling(standings[name], gap)
        or misses_deadline(name)
    ]
    # The jobs in an ad can be gone before the node is ready, so a closed node must say so itself.
    work = [name for name in choice.work if not standings[name].closed_since or standings[name].idle]
    told += [name for name in choice.work if standings[name].backfill_due or standings[name].fill_gap is not None]
    act = {**dict.fromkeys([*choice.close, *told], False), **dict.fromkeys(work, True)}
    queued = [*choice.reopen, *filter(misses_deadline, choice.queue)]

    left = last["began"] + settings["gpufleet_wait"] - now
    is_busy = bool(act or queued or reconfigs.go)
    waits = not is_busy and left > 0 and any(_has_jobs_to_wait_for(standings[name]) for name in waiting)
    pause = min(left, max(_SHORTEST_WAIT, min((now - last["began"]) / 4, _LONGEST_WAIT)))
    return Orders(
        number=last["number"] + 1,
        began=last["began"],
        limited=last["limited"],
        again=(is_busy or waits) and not preview,
        wait_until=now + pause if waits else 0,
        evicts=evicts,
        due=dict.fromkeys(choice.work, True),
        act={} if preview else act,
        reconfigure={} if preview else dict.fromkeys(reconfigs.go, True),
        queued={} if preview else dict.fromkeys(queued, True),
        gap=gap,
        deadline=[outlook.jobs_end_by, outlook.deadline] if outlook else [],
        scouts=_scouts(fleet),
        progress=overview.for_ad(),
        queue=overview.queue,
        lines=overview.lines("Plan" if preview else f"Pass {last['number']}", whole=preview),
        stats=overview.stats(),
    )


def conclude(fleet: Fleet, last: Mapping[str, Any] | None, now: float, preview: bool) -> Orders:
    """The summary of the run. That of a preview begins with the plan of its one pass, if it had one."""
    if preview and last and last.get("lines") and any(one.outcome == ACTIVE for one in fleet.standings.values()):
        lines, stats = last["lines"], last["stats"]
    else:
        try:
            overview = _overview(fleet, _common_terms(fleet), None, now)
        except Failure:
            # A pass has said so, if there was anything to roll out.
            overview = _overview(fleet, Terms(), None, now)
        lines, stats = overview.lines("Plan" if preview else "Rollout", whole=False), overview.stats()
    return Orders(0, 0, fleet.is_limited, again=False, lines=[*lines, *grouped_messages(fleet.standings)], stats=stats)


def _overview(fleet: Fleet, terms: Terms, number: int | None, now: float) -> progress.Overview:
    """With no number of a pass, it chooses nothing and only says how things stand."""
    standings = _members(fleet)
    hosts = [*standings, *fleet.outside]
    groups = groups_of(hosts, terms.budget_by, fleet.hostvars) if terms.budget_by else dict.fromkeys(hosts, "")
    nodes = [as_node(name, one, number in (None, one.seen_in_pass), groups[name]) for name, one in standings.items()]
    elsewhere, failures = _elsewhere(fleet, groups if terms.budget_by else {}, asked=number is not None)
    rules = Rules(_budgets(standings, groups), read_window(terms.window) if terms.window else None, now=now)

    owing, outlook = [node for node in nodes if node.owes], None
    if terms.deadline and owing:
        outlook = deadline.outlook(nodes, rules, read_moment(terms.deadline).seconds)
        rules = replace(rules, hurried=outlook.jobs_end_by <= now < outlook.deadline)
    halted, choice = is_halted(nodes, elsewhere), choose(nodes, rules, elsewhere)
    goes_on = owing and not halted and not _is_stuck(nodes, choice)
    cut_off = outlook.jobs_end_by if outlook and outlook.deadline > now and not outlook.lacks_time else math.inf
    choice = Choice() if number is None else choice
    closed = {*(node.name for node in owing if node.in_maintenance), *choice.close} - {*choice.reopen}
    schedule = Schedule(
        standings,
        {node.name: node for node in owing},
        now,
        forecast(nodes, rules, closed, cut_off) if goes_on else None,
        outlook if goes_on else None,
    )
    budget = sum(one.nodes for one in rules.budgets.values())
    reconfigs = Reconfigs() if number is None else choose_reconfigs(nodes, budget, halted)
    return progress.Overview(
        standings, nodes, rules, elsewhere, failures, schedule, choice, reconfigs, fleet.is_limited, terms.budget_by
    )


def _is_stuck(nodes: Sequence[Node], choice: Choice) -> bool:
    """Whether some group's budget is spent on what no run ends, such as nodes that are down."""
    closing = set(choice.close)
    moving = {node.group for node in nodes if node.owes and (node.in_maintenance or node.name in closing)}
    return any(
        choice.queue.get(node.name) in (BUDGET, IDLE_GPUS, COLLECTOR) and node.group not in moving for node in nodes
    )


def _members(fleet: Fleet) -> dict[str, Standing]:
    return {name: one for name, one in fleet.standings.items() if one.outcome != PASSED_OVER}


def _common_terms(fleet: Fleet) -> Terms:
    # A host without a budget has failed before its variables were read.
    return common_terms({name: one.terms for name, one in _members(fleet).items() if one.max_unavailable})


def _budgets(standings: Mapping[str, Standing], groups: Mapping[str, str]) -> dict[str, Budget]:
    """The strictest of each group, if its hosts differ. A share of GPUs is of those in the run."""
    sizes, budgets = Counter(groups.values()), {}
    members: dict[str, list[Standing]] = {}
    for name, one in standings.items():
        members.setdefault(groups[name], []).append(one)
    for group, ones in members.items():
        gpus = sum(one.gpus for one in ones)
        nodes, idle = {one.max_unavailable for one in ones}, {one.terms.max_idle_gpus for one in ones}
        budgets[group] = Budget(
            min((budget_of(setting, sizes[group]) for setting in nodes if setting), default=1),
            min((budget_of(setting, gpus) for setting in idle if setting), default=None),
        )
    return budgets


def _elsewhere(fleet: Fleet, groups: Mapping[str, str], asked: bool) -> tuple[Elsewhere, dict[str, str]]:
    """Also returns the failures there, by machine. Outside gpufleet_hosts those count, and closed nodes do not."""
    seen = [one for one in fleet.standings.values() if one.seen_in_pass]
    latest = max((one.seen_in_pass or 0 for one in seen), default=0)
    answers = [one.pool for one in seen if one.seen_in_pass == latest and one.pool is not None]
    looks_abroad = not any(one.ignores_other_fleets for one in fleet.standings.values())
    if not answers or not (fleet.is_limited or looks_abroad):
        return Elsewhere(None if fleet.is_limited and asked else 0), {}
    ours = {one.machine for one in fleet.standings.values()}
    others = {machine: ad for answer in answers for machine, ad in answer.items() if machine not in ours}
    failures = {machine: ad.failure for machine, ad in others.items() if ad.failure and not ad.cordoned}
    by_name = {_short(host): groups[host] for host in fleet.outside if host in groups}
    closed = Counter(by_name.get(_short(machine)) for machine, ad in others.items() if ad.closed and fleet.is_limited)
    known = {group: count for group, count in closed.items() if group is not None}
    return Elsewhere(closed[None], bool(failures), known), failures


def _short(name: str) -> str:
    return name.lower().partition(".")[0]


def _has_old_filling(standing: Standing, gap: list[int]) -> bool:
    return standing.fill_outdated or standing.fill_gap not in (None, gap)


def _has_jobs_to_wait_for(standing: Standing) -> bool:
    return not (standing.idle or standing.backfill_due or (standing.fill_gap is not None and not standing.jobs))


def _is_overdue(standing: Standing) -> bool:
    after = standing.evict_after
    blocked = standing.jobs and not standing.evicting and not standing.drain_reason
    return bool(after is not None and blocked and standing.now >= (standing.closed_since or 0) + after)
