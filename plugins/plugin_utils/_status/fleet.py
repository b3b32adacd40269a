"""The collector's nodes beside the inventory's hosts, and the figures of both."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from ...module_utils._condor import attributes
from ...module_utils._pool.query import lists_nothing
from ...module_utils._protocol.pool import UNKNOWN_MODEL, GpuCounts, PoolJob, PoolNode, RolloutNote
from ...module_utils._system.errors import Failure
from .._rollout.names import MOST_NAMED

FORMAT_VERSION = 1
# A startd reports every 5 minutes, and the collector forgets it after 15.
_SILENT_AFTER_SECONDS = 660


class Host(NamedTuple):
    address: str | None = None
    expected_gpus: int = 0


@dataclass(frozen=True)
class Fleet:
    now: int
    # Under the inventory's name, where it has one.
    nodes: list[PoolNode]
    # The hosts that the collector does not list, with the GPUs that each should have.
    unlisted: dict[str, int]
    not_in_inventory: list[str]
    # Those that a limit leaves out. A rollout is the whole pool's.
    hidden: list[PoolNode]

    @cached_property
    def models(self) -> dict[str, GpuCounts]:
        rows: dict[str, list[GpuCounts]] = {}
        for node in self.nodes:
            for model, counts in node.gpus.items():
                rows.setdefault(model, []).append(counts)
        if absent := sum(self.unlisted.values()):
            rows.setdefault(UNKNOWN_MODEL, []).append(GpuCounts(missing=absent))
        sums = {model: add_up(counts) for model, counts in sorted(rows.items())}
        return dict(sorted(sums.items(), key=lambda row: -sum(vars(row[1]).values())))

    @cached_property
    def closed(self) -> list[PoolNode]:
        """The longest closed first."""
        closed = (node for node in self.nodes if node.closed)
        return sorted(closed, key=lambda node: (node.closed and node.closed.since) or self.now)

    @cached_property
    def refusing(self) -> list[PoolNode]:
        return [node for node in self.nodes if node.refusal]

    @cached_property
    def silent(self) -> list[PoolNode]:
        return [node for node in self.nodes if self.now - (node.heard_at or self.now) > _SILENT_AFTER_SECONDS]

    @cached_property
    def halting(self) -> list[PoolNode]:
        """A cordon on a failed node lets the rollout go on without it."""
        return [
            node
            for node in (*self.nodes, *self.hidden)
            if node.failure and not _is_closed_by(node, attributes.ADMINISTRATOR)
        ]

    @cached_property
    def waiting(self) -> list[PoolNode]:
        return [node for node in (*self.nodes, *self.hidden) if _is_closed_by(node, attributes.MAINTENANCE)]

    @cached_property
    def rollout(self) -> RolloutNote | None:
        return _newest_note(self.nodes) or _newest_note(self.hidden)

    @cached_property
    def idle_jobs(self) -> list[tuple[str, PoolJob]]:
        """With their nodes, the most wasteful first."""
        jobs = ((node.name, job) for node in self.nodes for job in node.idle_jobs)
        return sorted(jobs, key=lambda found: -found[1].gpus * (found[1].idle_seconds or 0))

    @property
    def drivers(self) -> dict[str, int]:
        return dict(Counter(node.driver or "unknown" for node in self.nodes).most_common())

    @property
    def releases(self) -> dict[str, int]:
        return dict(Counter(node.htcondor or "unknown" for node in self.nodes).most_common())

    def totals(self) -> dict[str, Any]:
        return {
            "nodes": len(self.nodes),
            "gpus": vars(add_up(self.models.values())),
            **{kind: len(names) for kind, names in self._lists().items()},
            "idle_jobs": len(self.idle_jobs),
            "halted": bool(self.halting),
            "ends_by": self.rollout.ends_by if self.rollout else None,
        }

    def artifact(self) -> dict[str, Any]:
        """Small enough for AWX to keep of every run."""
        return {**self.totals(), "hosts": {kind: names[:MOST_NAMED] for kind, names in self._lists().items() if names}}

    def whole(self) -> dict[str, Any]:
        about = {"version": FORMAT_VERSION, "at": self.now, "totals": self.totals(), "hosts": self._lists()}
        versions = {"drivers": self.drivers, "htcondor": self.releases}
        return {**about, "models": self.models, **versions, "rollout": self.rollout, "nodes": self.nodes}

    def _lists(self) -> dict[str, list[str]]:
        nodes = {
            "closed": self.closed,
            "failed": [node for node in self.nodes if node.failure],
            "with_gpu_out": [node for node in self.nodes if node.out],
            "admit_no_job": self.refusing,
            "silent": self.silent,
        }
        names = {kind: [node.name for node in found] for kind, found in nodes.items()}
        return {**names, "not_in_collector": list(self.unlisted), "not_in_inventory": self.not_in_inventory}


def add_up(counts: Iterable[GpuCounts]) -> GpuCounts:
    return GpuCounts(*map(sum, zip(*(vars(one).values() for one in counts))))


def compare(
    nodes: Sequence[PoolNode], hosts: Sequence[str], look_up: Callable[[str], Host], now: int, only_hosts: bool
) -> Fleet:
    """`look_up` is slow, and is called only for a host that its name does not find. Raises Failure."""
    find, named, unlisted = _finder(nodes), {}, {}
    for host in hosts:
        node = find(host)
        if node is None:
            details = look_up(host)
            node = find(details.address) if details.address else None
            if node is None:
                unlisted[host] = details.expected_gpus
                continue
        named[node.name] = host
    others = [node.name for node in nodes if node.is_gpu_node and node.name not in named]
    if not named and not others:
        raise Failure(lists_nothing("GPU node, and no host of the inventory"))
    shown = {**named, **({} if only_hosts else {name: name for name in others})}
    kept = [replace(node, name=shown[node.name]) for node in nodes if node.name in shown]
    return Fleet(now, kept, unlisted, [] if only_hosts else others, [node for node in nodes if node.name not in shown])


def _finder(nodes: Sequence[PoolNode]) -> Callable[[str], PoolNode | None]:
    """One side may lack the domain. A short name or an address that fits several nodes finds none."""
    exact = {node.name.lower(): node for node in nodes}
    loose: dict[str, list[PoolNode]] = {}
    for node in nodes:
        for key in dict.fromkeys((node.name.lower().partition(".")[0], node.address or "")):
            loose.setdefault(key, []).append(node)

    def find(host: str) -> PoolNode | None:
        name = host.lower().rstrip(".")
        fitting = loose.get(name, [])
        return exact.get(name) or (fitting[0] if len(fitting) == 1 else exact.get(name.partition(".")[0]))

    return find


def _newest_note(nodes: Sequence[PoolNode]) -> RolloutNote | None:
    """A node that has failed has left its run, and could not take its note down."""
    notes = (node.rollout for node in nodes if node.rollout and not node.failure)
    return max(notes, key=lambda note: note.at, default=None)


def _is_closed_by(node: PoolNode, who: str) -> bool:
    return node.closed is not None and node.closed.by == who
