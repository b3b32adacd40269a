"""Pairs gpufleet_before_close with gpufleet_after_open, whichever runs they fall into."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

from .._system import paths
from .._system.files import read_text, write_atomically
from .._system.records import reading, record_text

VERSION = 1


@dataclass(frozen=True)
class Turn:
    """On record from just before the first hook until the second has ended."""

    # The first has ended.
    announced: bool = False
    # The run that began the turn had the second.
    has_after_open: bool = False


def load() -> Turn | None:
    text = read_text(paths.TURN)
    if text is None:
        return None
    with reading(paths.TURN, text, VERSION, "Delete it, and do by hand what gpufleet_after_open does.") as stored:
        return Turn(stored["announced"], stored["has_after_open"])


def save(turn: Turn | None) -> None:
    if turn:
        write_atomically(paths.TURN, record_text(VERSION, dataclasses.asdict(turn)))
    else:
        paths.TURN.unlink(missing_ok=True)
