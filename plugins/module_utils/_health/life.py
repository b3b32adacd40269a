"""Each card's history on this node, and where it stands on its way back into service."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from .._system import paths
from .._system.files import read_text, write_atomically
from .._system.process import excerpt
from .._system.records import reading, record_text
from .gpu_record import Card

VERSION = 1
# The kinds of events.
SEEN, DRIVER, FAULT, TAKEN_OUT, REPAIR, REFUSED, PASSED, FAILED, RETURNED = (
    *("seen", "driver", "fault", "taken out"),
    *("repair", "repair refused", "test passed", "test failed", "returned"),
)
_MOST_EVENTS, _MOST_CARDS = 50, 64


@dataclass(frozen=True)
class Event:
    at: int
    kind: str
    text: str
    driver: str | None = None
    # It happened so often in a row, the last time at `at`.
    count: int = 1


@dataclass(frozen=True)
class Life:
    uuid: str | None = None
    serial: str | None = None
    model: str | None = None
    vbios: str | None = None
    events: list[Event] = field(default_factory=list)
    # False from its arrival, its repair or the order to return it, until it has passed its tests.
    proven: bool = True
    # The outage that the events end with, by its reason.
    out_for: str | None = None
    # The repair that its fault calls for next, and since when.
    step: str | None = None
    step_since: int = 0

    def with_event(self, event: Event) -> Life:
        events, event = list(self.events), replace(event, text=excerpt(event.text, 400))
        if events and event.kind != REPAIR and replace(events[-1], at=event.at, count=1) == event:
            event = replace(event, count=events.pop().count + 1)
        if len(events) >= _MOST_EVENTS:
            # Repairs decide on a replacement, so they go last.
            events.remove(next((old for old in events if old.kind != REPAIR), events[0]))
        return replace(self, events=[*events, event])

    def last(self, kind: str) -> Event | None:
        return next((event for event in reversed(self.events) if event.kind == kind), None)


def keys_of(cards: Sequence[Card]) -> dict[str, str]:
    """By UUID, the name of each card's history. The GPUs of one board may share a serial number."""
    serials = Counter(card.serial for card in cards)
    return {
        card.uuid: card.serial if card.serial and serials[card.serial] == 1 else card.uuid
        for card in cards
        if card.uuid
    }


def of_card(lives: Mapping[str, Life], card: Card) -> Life | None:
    return next((life for life in lives.values() if card.uuid and life.uuid == card.uuid), None)


def load() -> dict[str, Life]:
    text = read_text(paths.GPU_HISTORY)
    if text is None:
        return {}
    remedy = "Move it away, and run again. The GPUs that are out of service stay so."
    with reading(paths.GPU_HISTORY, text, VERSION, remedy) as stored:
        return {
            name: Life(**{**life, "events": [Event(**event) for event in life["events"]]})
            for name, life in dict(stored["cards"]).items()
        }


def save(lives: Mapping[str, Life], cards: Sequence[Card]) -> None:
    """Of the cards that have left, it keeps the latest."""
    keys = keys_of(cards)
    ranked = sorted(
        lives.items(), key=lambda item: (item[1].uuid in keys, max((one.at for one in item[1].events), default=0))
    )
    kept = {keys.get(life.uuid or "", name): dataclasses.asdict(life) for name, life in ranked[-_MOST_CARDS:]}
    text = record_text(VERSION, {"cards": dict(sorted(kept.items()))})
    if kept and read_text(paths.GPU_HISTORY) != text:
        write_atomically(paths.GPU_HISTORY, text)
