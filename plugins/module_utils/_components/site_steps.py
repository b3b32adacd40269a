"""The site's own steps on a node, which only keeps their record."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .._patching import step_processes, step_record
from .._patching.step_record import Steps
from .._system.boot import boot_id
from .footprint import Footprint


@dataclass(frozen=True)
class Seen:
    steps: Steps = field(default_factory=Steps)
    boot: str = ""
    still_running: list[str] = field(default_factory=list)


def _note(work: Mapping[str, Any], check_mode: bool) -> dict[str, Any]:
    """`work` has a `step` and its next `stage`, or nothing once every undo has run."""
    before = step_record.load()
    after = (
        step_record.advance(before, work["step"], work["stage"], boot_id())
        if work
        else step_record.without_undo(before)
    )
    if after and not check_mode:
        step_record.update(after)
    return {"changed": after is not None}


def _undo() -> None:
    step_record.require_undone(step_record.update(step_record.rolled_back(step_record.load(), boot_id(), time.time())))


def _confirm() -> None:
    step_record.update(step_record.confirmed(step_record.load(), time.time()))


FOOTPRINT = Footprint(
    "site_steps",
    observe=lambda _look: Seen(step_record.load(), boot_id(), step_processes.left_by_others(None)),
    apply_idle=_note,
    undo=_undo,
    undo_first=True,
    confirm=_confirm,
)
