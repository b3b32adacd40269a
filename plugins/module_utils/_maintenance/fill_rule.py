"""Which jobs fit into a closed node's wait. One rule, for the planner in Python and for START as a ClassAd."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

# Most jobs end long before their limit. One is expected to go on for this share of its age.
SHARE_OF_AGE = 0.75


@dataclass(frozen=True)
class Awaited:
    """A job that a closed node waits for."""

    # Such as slot1_3.
    slot: str
    started_at: int
    # When its limit, or an eviction, ends it.
    ends_by: int


def room_beside(age: float, time_left: float) -> float:
    """The longest time limit that fits beside one such job."""
    return min(time_left, SHARE_OF_AGE * age)


def room(running: Iterable[Awaited], gap: Sequence[int], now: float) -> float:
    """`gap` is the start and end of a time in which no node is worked on, or empty."""
    rooms = [room_beside(now - job.started_at, job.ends_by - now) for job in running]
    return max([0, *rooms, *([gap[1] - now] if gap and now >= gap[0] else [])])


def expression(limit: str, awaited: Iterable[Awaited], gap: Sequence[int]) -> str:
    """True if `limit` is within the room. STARTD_SLOT_ATTRS must show each slot's JobStart in the others."""
    rooms = [
        f"(MY.{job.slot}_JobStart =?= {job.started_at} ? "
        f"min({{ {job.ends_by} - time(), {SHARE_OF_AGE} * (time() - {job.started_at}) }}) : 0)"
        for job in awaited
    ]
    rooms += [f"(time() >= {gap[0]} ? {gap[1]} - time() : 0)"] if gap else []
    return f"({limit} <= max({{ {', '.join(['0', *rooms])} }})) =?= true"
