"""The fleet on one screen. A part with nothing to say is left out, and a long one is cut with a count."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ...module_utils._condor import attributes
from ...module_utils._protocol.pool import Closing, PoolJob, PoolNode
from ...module_utils._system.clock import utc
from ...module_utils._system.process import excerpt
from .._rollout.names import name_list
from .fleet import Fleet, add_up

_MOST_ROWS = 4
_MOST_MODELS = 6
_MOST_NAMES = 8
_LONGEST_REASON = 160
_CLOSERS = {
    attributes.ADMINISTRATOR: "cordoned",
    attributes.MAINTENANCE: "closed for a change",
    attributes.SETUP: "being set up",
}


def screen(fleet: Fleet) -> list[str]:
    closed = [_closed(node.name, node.closed, fleet.now) for node in fleet.closed if node.closed]
    out = [
        f"{node.name} {gpu.id}: {_short(gpu.reason)} ({gpu.by}{_since(gpu.since, fleet.now)})"
        for node in fleet.nodes
        for gpu in node.out
    ]
    idle = [
        f"{_job(job)} on {name}: {job.gpus} GPU(s) unused for {_span(job.idle_seconds or 0)}"
        for name, job in fleet.idle_jobs
    ]
    lines = [
        f"GPU nodes: {len(fleet.nodes)}, as of {utc(fleet.now)}.",
        *_table(fleet),
        *_rollout(fleet),
        *_part("Closed nodes", closed),
        *_part("GPUs that are out", out),
        *_part("Open nodes that admit no GPU job", _by_reason(fleet.refusing), len(fleet.refusing)),
        *_names("Not in the collector, so down or cut off", list(fleet.unlisted)),
        *_names("Silent for over 10 minutes, so perhaps down", [node.name for node in fleet.silent]),
        *_names("Not in the inventory", fleet.not_in_inventory),
        *_part("Jobs with idle GPUs", idle),
        *_versions("Drivers", fleet.drivers),
        *_versions("HTCondor", fleet.releases),
    ]
    # An ad may hold what a terminal would obey.
    return ["".join(letter if letter.isprintable() else "?" for letter in line) for line in lines]


def _table(fleet: Fleet) -> list[str]:
    models = list(fleet.models.items())
    rows = [(excerpt(model, 40), counts) for model, counts in models[:_MOST_MODELS]]
    if rest := [counts for _model, counts in models[_MOST_MODELS:]]:
        rows.append((f"{len(rest)} more models", add_up(rest)))
    if len(rows) > 1:
        rows.append(("All", add_up(fleet.models.values())))
    cells = [("GPUs", "in use", "free", "out", "missing"), *((name, *vars(counts).values()) for name, counts in rows)]
    width = max(len(row[0]) for row in cells)
    lines = [f"{name:{width}}" + "".join(f"{figure:>9}" for figure in figures) for name, *figures in cells]
    unusable = {node.name: node for node in (*fleet.closed, *fleet.refusing, *fleet.silent)}
    stranded = sum(counts.free for node in unusable.values() for counts in node.gpus.values())
    return [
        *lines,
        *([f"Free GPUs on nodes that are closed, are silent or admit no job: {stranded}."] if stranded else []),
    ]


def _rollout(fleet: Fleet) -> list[str]:
    note, lines = fleet.rollout, []
    if note:
        counts = ", ".join(f"{note.counts[kind]} {kind}" for kind in _in_order(note.counts) if note.counts[kind])
        scope = "run with a limit" if note.limited else "last run"
        ends = f"It ends by {note.ends_by}, if site keeps running." if note.ends_by else "It has no forecast."
        lines.append(f"Rollout, as of the {scope} {_span(fleet.now - note.at)} ago: {counts}. {ends}")
    elif fleet.waiting:
        lines.append(f"Rollout: {len(fleet.waiting)} closed for a change. Run site to go on, and for a forecast.")
    elif not fleet.halting:
        lines.append("No node shows a rollout.")
    halts = [f"{node.name}: {_short(str(node.failure).partition(' Remedy: ')[0])}" for node in fleet.halting]
    return lines + _part("The rollout is HALTED by a failed change. `site --check` gives the remedy. Nodes", halts)


def _in_order(counts: Mapping[str, int]) -> list[str]:
    """An ad keeps no order."""
    return [kind for kind in ("done", "waiting", "queued", "owed", "failed", "unreachable") if kind in counts]


def _closed(name: str, closing: Closing, now: int) -> str:
    jobs = f"Waits for {name_list([_job(job) for job in closing.jobs], 2)}." if closing.jobs else "It runs no job."
    how = f"{_CLOSERS.get(closing.by, 'closed')}{_since(closing.since, now)}"
    reason = _short(closing.reason.removeprefix(f"{attributes.MAINTENANCE}: ")).rstrip(".")
    return f"{name} ({how}): {reason}. {jobs}"


def _by_reason(nodes: Sequence[PoolNode]) -> list[str]:
    groups: dict[str, list[str]] = {}
    for node in nodes:
        groups.setdefault(str(node.refusal), []).append(node.name)
    return [f"{name_list(names, 3)}: {excerpt(reason, 2 * _LONGEST_REASON)}" for reason, names in groups.items()]


def _part(title: str, rows: Sequence[str], count: int | None = None) -> list[str]:
    more = [f"and {len(rows) - _MOST_ROWS} more"] if len(rows) > _MOST_ROWS else []
    return [f"{title}: {count or len(rows)}", *(f"  {row}" for row in (*rows[:_MOST_ROWS], *more))] if rows else []


def _names(title: str, names: Sequence[str]) -> list[str]:
    return [f"{title}: {name_list(names, _MOST_NAMES)}."] if names else []


def _versions(title: str, counts: Mapping[str, int]) -> list[str]:
    return _names(title, [f"{excerpt(version, 30)} on {count}" for version, count in counts.items()])


def _job(job: PoolJob) -> str:
    return f"{f'job {job.job_id}' if job.job_id else 'a claim'} of {excerpt(job.owner or 'an unknown user', 60)}"


def _short(reason: str) -> str:
    return excerpt(reason, _LONGEST_REASON)


def _since(moment: int | None, now: int) -> str:
    return f", {_span(now - moment)} ago" if moment else ""


def _span(seconds: int) -> str:
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds // size} {unit}"
    return f"{max(seconds, 0)} seconds"
