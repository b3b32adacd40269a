"""Turns the hosts' standings into the orders for one pass."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from . import progress
from .choice import Elsewhere, budget_of, choose, is_halted
from .messages import grouped_messages
from .raw_lines import choose_reconfigs
from .standing import ACTIVE, PASSED_OVER, Standing, as_node

_SHORTEST_WAIT, _LONGEST_WAIT = 10, 300
_SCOUTS = 3


@dataclass(frozen=True)
class Fleet:
    """`standings` has the hosts that are in the run. `size` counts those outside it too."""

    standings: Mapping[str, Standing]
    size: int

    @property
    def is_limited(self) -> bool:
        return self.size > len(self.standings)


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
    # They ask the collector for failures outside the fleet. In a limited run every host asks.
    scouts: list[str] = field(default_factory=list)
    # Not while a failure stands, since the work might not follow.
    evicts: bool = False
    # Their turn has come, so they take no backfill.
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
    """A host takes part only if it was observed for this very pass."""
    standings = _members(fleet)
    nodes = [as_node(name, one, one.seen_in_pass == last["number"]) for name, one in standings.items()]
    budget, (elsewhere, failures) = _budget(fleet, settings), _elsewhere(fleet)
    choice = choose(nodes, budget, elsewhere)

    reconfigs = choose_reconfigs(nodes, budget, is_halted(nodes, elsewhere))
    overview = progress.Overview(
        standings, nodes, budget, elsewhere.closed, failures, choice, reconfigs, fleet.is_limited
    )
    evicts = not overview.failures

    # A closed node is told what this run declares, and later that its time is up.
    waiting = [node.name for node in nodes if node.owes and node.in_maintenance]
    told = [name for name in waiting if last["number"] == 1 or (evicts and _is_overdue(standings[name]))]
    # The jobs in an ad can be gone before the node is ready, so a closed node must say so itself.
    work = [name for name in choice.work if name not in waiting or standings[name].idle]
    told += [name for name in choice.work if standings[name].backfill_due]
    act = {**dict.fromkeys([*choice.close, *told], False), **dict.fromkeys(work, True)}

    left = last["began"] + settings["gpufleet_wait"] - now
    waits = (
        not act and not reconfigs.go and left > 0 and any(_has_jobs_to_wait_for(standings[name]) for name in waiting)
    )
    pause = min(left, max(_SHORTEST_WAIT, min((now - last["began"]) / 4, _LONGEST_WAIT)))
    return Orders(
        number=last["number"] + 1,
        began=last["began"],
        limited=last["limited"],
        again=bool(act or reconfigs.go or waits) and not preview,
        wait_until=now + pause if waits else 0,
        evicts=evicts,
        due=dict.fromkeys(choice.work, True),
        act={} if preview else act,
        reconfigure={} if preview else dict.fromkeys(reconfigs.go, True),
        scouts=_scouts(fleet),
        queue={name: overview.explain(obstacle) for name, obstacle in overview.queue.items()},
        lines=overview.lines("Plan" if preview else f"Pass {last['number']}", whole=preview),
        stats=overview.stats(),
    )


def conclude(fleet: Fleet, settings: Mapping[str, Any], last: Mapping[str, Any] | None, preview: bool) -> Orders:
    """The summary of the run. That of a preview begins with the plan of its one pass, if it had one."""
    standings = _members(fleet)
    if preview and last and any(one.outcome == ACTIVE for one in standings.values()):
        lines, stats = last["lines"], last["stats"]
    else:
        nodes = [as_node(name, one, in_this_pass=True) for name, one in standings.items()]
        elsewhere, failures = _elsewhere(fleet, asked=False)
        overview = progress.Overview(
            standings, nodes, _budget(fleet, settings), elsewhere.closed, failures, is_limited=fleet.is_limited
        )
        lines, stats = overview.lines("Plan" if preview else "Rollout", whole=False), overview.stats()
    return Orders(0, 0, fleet.is_limited, again=False, lines=[*lines, *grouped_messages(fleet.standings)], stats=stats)


def _members(fleet: Fleet) -> dict[str, Standing]:
    return {name: one for name, one in fleet.standings.items() if one.outcome != PASSED_OVER}


def _budget(fleet: Fleet, settings: Mapping[str, Any]) -> int:
    """The strictest, if hosts differ."""
    size = fleet.size - (len(fleet.standings) - len(_members(fleet)))
    wanted = {settings.get("gpufleet_max_unavailable"), *(one.max_unavailable for one in fleet.standings.values())}
    return min((budget_of(setting, size) for setting in wanted if setting), default=1)


def _elsewhere(fleet: Fleet, asked: bool = True) -> tuple[Elsewhere, dict[str, str]]:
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
    return Elsewhere(sum(ad.closed for ad in others.values()) if fleet.is_limited else 0, bool(failures)), failures


def _has_jobs_to_wait_for(standing: Standing) -> bool:
    return not (standing.idle or standing.backfill_due)


def _is_overdue(standing: Standing) -> bool:
    after = standing.evict_after
    blocked = standing.jobs and not standing.evicting and not standing.drain_reason
    return bool(after is not None and blocked and standing.now >= (standing.closed_since or 0) + after)
