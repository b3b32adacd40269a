"""What the node's policy makes of each running job: its time limit, and whether it gives way."""

from __future__ import annotations

from dataclasses import dataclass

from .._condor.config import Config
from .._policy_trial.snapshot import take_snapshot
from .._policy_trial.text_ads import answers, is_true, number, one_line, plain

LIMIT = "GPUFLEET_LIMIT"
# A node with owners defines who is a guest.
GIVES_WAY = "(TARGET.BackfillJob =?= true || {})"
GUEST = "GPUFLEET_IS_GUEST"


@dataclass(frozen=True)
class JobTerms:
    limit: int | None = None
    # A job from before the limits runs on past its own.
    is_held_to_limit: bool = False
    gives_way: bool = False


def has_limits(config: Config) -> bool:
    """Whether every job that starts from now on has a time limit."""
    default = config.value("GPUFLEET_DEFAULT")
    return bool(default and config.value(LIMIT)) and "undefined" not in default


def by_slot(config: Config) -> dict[str, JobTerms]:
    """The job ads are the startd's own copies, which no job can alter."""
    snapshot = take_snapshot(config)
    if not snapshot or not snapshot.running:
        return {}
    pairs = [(slot, snapshot.running[slot["name"]]) for slot in snapshot.slots if slot["name"] in snapshot.running]
    limit, guest = (one_line(config.value(knob)) for knob in (LIMIT, GUEST))
    since = config.value(f"{LIMIT}_SINCE")
    return {
        plain(slot, "name"): JobTerms(
            int(row[0]) if row[0].isdigit() else None,
            since.isdigit() and number(slot, "jobstart") >= int(since),
            row[1] == "true",
        )
        for (slot, _job), row in zip(
            pairs, answers([limit or "undefined", is_true(GIVES_WAY.format(guest or "false"))], pairs)
        )
    }
