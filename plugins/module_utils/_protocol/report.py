"""What a node owes to a declaration. Modules return it as `plan`."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

from .._system.errors import Problem
from .status import Claim, Status

# What a change costs, the cheapest first.
NONE, RECONFIG, RESTART = COSTS = ("none", "reconfig", "restart")


@dataclass(frozen=True)
class Change:
    cost: str
    what: str


@dataclass(frozen=True)
class Report:
    cost: str = NONE
    changes: list[Change] = field(default_factory=list)
    # The node is closed for these too, and this run does not declare them.
    foreign_changes: list[Change] = field(default_factory=list)
    closed: bool = False
    # Names the change alike on every node that gets it.
    change: str = ""
    undoing: bool = False
    drain_reason: str | None = None
    jobs: list[Claim] = field(default_factory=list)
    status: Status = field(default_factory=Status)
    advertised: list[str] = field(default_factory=list)
    expected: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    # Whether a job can run on one of its GPUs. If not, a change that passes here proves nothing for other nodes.
    fit: bool = True
    # Names the declared lines of startd_gpu_config. The node may have them, or owe a mere reconfig for them.
    raw_lines: str = ""
    has_raw_lines: bool = False
    owes_raw_lines: bool = False
    # Part of it can be applied while jobs run.
    applies_now: bool = False
    # The slots `before` and `after`, in words, if they would change.
    slots: dict[str, list[str]] | None = None
    # What the new policy would do to the running and recent jobs, in words.
    effects: list[str] = field(default_factory=list)

    def as_plan(self) -> dict[str, Any]:
        """Without what only startd_config works out."""
        return {key: value for key, value in asdict(self).items() if key not in ("applies_now", "slots", "effects")}
