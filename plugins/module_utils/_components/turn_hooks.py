"""The hooks around a turn, on a node, which only says whether one is due."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .._maintenance import state
from .._patching import turn_record
from .._patching.turn_record import Turn
from .footprint import Footprint

BEFORE_CLOSE = "before_close"


def _note(work: Mapping[str, Any], check_mode: bool) -> dict[str, Any]:
    """`work` names the `hook`, and says whether it has `ended` and whether the run `has_after_open`."""
    if check_mode:
        return {"changed": False, "due": False}
    turn = turn_record.load()
    if work["hook"] == BEFORE_CLOSE:
        due = not (turn and turn.announced)
        owed = work["has_after_open"] or bool(turn and turn.has_after_open)
        after: Turn | None = replace(turn or Turn(), announced=work["ended"] or not due, has_after_open=owed)
    else:
        due = turn is not None and not state.load().closure and work["has_after_open"] >= turn.has_after_open
        # Should this hook be cut off, the first must run again before the node's next turn.
        after = None if work["ended"] else replace(turn, announced=False) if turn and due else turn
    if after != turn:
        turn_record.save(after)
    return {"changed": after != turn, "due": due}


# Without the lock, whose file would put the collection back on a node that `remove` has just left.
FOOTPRINT = Footprint("turn_hooks", observe=lambda _look: turn_record.load(), apply=_note, apply_locks=False)
