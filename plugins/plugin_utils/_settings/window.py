"""The hours of the week in which nodes may be worked on."""

from __future__ import annotations

import calendar
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, time, timedelta, timezone, tzinfo
from typing import Any

from .moments import read_zone

WINDOW = "gpufleet_window"
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_TIME = r"(\d\d?):([0-5]\d)"
_WINDOW = re.compile(rf"(?P<days>[a-z][-a-z, ]*?)?[\s,]*{_TIME}\s*-\s*{_TIME}\s*(?P<zone>\S+)?", re.IGNORECASE)
_DAY = timedelta(days=1)
_WEEK = 7 * _DAY.total_seconds()


@dataclass(frozen=True)
class Window:
    # Monday is 0. One that passes midnight belongs to the day on which it opens.
    days: frozenset[int]
    opens: timedelta
    closes: timedelta
    zone: tzinfo = timezone.utc

    def spans(self, start: float, end: float) -> list[tuple[float, float]]:
        """The open times between those two."""
        day = datetime.combine(datetime.fromtimestamp(start, self.zone).date() - _DAY, time(), self.zone)
        spans: list[tuple[float, float]] = []
        while day.timestamp() < end:
            # The sums are by the clock on the wall, so they follow daylight saving time.
            opens, closes = max((day + self.opens).timestamp(), start), min((day + self.closes).timestamp(), end)
            if day.weekday() in self.days and opens < closes:
                spans.append((spans.pop()[0] if spans and spans[-1][1] >= opens else opens, closes))
            day += _DAY
        return spans

    def next_open(self, now: float) -> float:
        """`now`, if it is open."""
        return now if self.spans(now, now + 1) else self.shifted(now, 1) - 1

    def next_gap(self, now: float) -> list[int]:
        """The start and end of the closed time that has begun, or else of the next. Empty if it never closes."""
        spans = self.spans(now - 2 * _WEEK, now + 3 * _WEEK)
        gaps = ([int(one[1]), int(later[0])] for one, later in zip(spans, spans[1:]) if later[0] > now)
        return next(gaps, [])

    def shifted(self, start: float, seconds: float) -> float:
        """The time at which so many open seconds have passed since `start`. Negative ones go back."""
        step, left = math.copysign(_WEEK, seconds), abs(seconds)
        while True:
            spans = self.spans(*sorted((start, start + step)))
            for opens, closes in spans if seconds > 0 else reversed(spans):
                if closes - opens >= left:
                    return opens + left if seconds > 0 else closes - left
                left -= closes - opens
            start += step

    def __str__(self) -> str:
        days = ", ".join(calendar.day_abbr[day] for day in sorted(self.days))
        opens, closes = (f"{datetime.min + offset:%H:%M}" for offset in (self.opens, self.closes))  # noqa: DTZ901
        return f"{days} from {opens} to {closes}{' of the next day' if self.closes >= _DAY else ''}, {self.zone}"


def read_window(text: str) -> Window:
    """Without days it is every day, and without a zone it is UTC. Raises ValueError."""
    found = _WINDOW.fullmatch(" ".join(re.sub("[\u2010-\u2015]", "-", text).split()))
    if not found:
        raise ValueError(text)
    opens, closes = (timedelta(hours=int(found[at]), minutes=int(found[at + 1])) for at in (2, 4))
    if opens >= _DAY or closes > _DAY or opens == closes:
        raise ValueError(text)
    days = _read_days(found["days"] or "mon-sun")
    return Window(days, opens, closes if closes > opens else closes + _DAY, read_zone(found["zone"] or "UTC"))


def unreadable_window(settings: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
    try:
        if settings[WINDOW] is not None:
            read_window(settings[WINDOW])
    except ValueError:
        remedy = "Give one like Mon-Thu 08:00-16:00 Europe/Berlin or Sat,Sun 22:00-06:00 UTC."
        yield WINDOW, f"cannot be read as days, hours and a time zone: {settings[WINDOW]!r}", remedy


def _read_days(text: str) -> frozenset[int]:
    days = set()
    for part in re.sub(r"\s*-\s*", "-", text.lower()).replace(",", " ").split():
        first, is_range, last = part.partition("-")
        start, end = _day(first), _day(last if is_range else first)
        days |= {(start + step) % 7 for step in range((end - start) % 7 + 1)}
    return frozenset(days)


def _day(name: str) -> int:
    [number] = (number for number, day in enumerate(_DAYS) if name and day.startswith(name))
    return number
