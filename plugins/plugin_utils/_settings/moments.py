"""Reads a date and time as people type it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone, tzinfo
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from ...module_utils._system.clock import utc

_MOMENT = re.compile(
    r"(\d{4})-(\d\d?)-(\d\d?)(?:(?:T|\s+)(\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)?)?\s*(?P<zone>\S+)?", re.IGNORECASE
)
_OFFSET = re.compile(r"([+-])(\d\d):?([0-5]\d)?")


@dataclass(frozen=True)
class Moment:
    seconds: int
    has_zone: bool

    def __str__(self) -> str:
        return utc(self.seconds)


def read_moment(text: str) -> Moment:
    """Without a zone it is UTC, so that every controller reads it alike. Raises ValueError."""
    found = _MOMENT.fullmatch(text.strip())
    if not found:
        raise ValueError(text)
    year, month, day, hour, minute, second = (int(number or 0) for number in found.groups()[:6])
    moment = datetime(year, month, day, hour, minute, second, tzinfo=read_zone(found["zone"] or "UTC"))
    return Moment(int(moment.timestamp()), found["zone"] is not None)


def read_zone(text: str) -> tzinfo:
    """Raises ValueError."""
    if text.upper() in ("Z", "UTC", "GMT"):
        return timezone.utc
    if offset := _OFFSET.fullmatch(text):
        return timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    try:
        return ZoneInfo(text)
    except (KeyError, OSError, ValueError):
        names = [name for name in available_timezones() if name.lower() == text.lower()]
    if not names:
        raise ValueError(text)
    return ZoneInfo(names[0])


def unreadable_moment(settings: Mapping[str, Any], name: str) -> Iterator[tuple[str, str, str]]:
    try:
        if settings[name] is not None:
            read_moment(settings[name])
    except (ValueError, OverflowError):
        remedy = "Give a time like 2027-01-12T08:00Z or 2027-01-12 09:00 Europe/Berlin."
        yield name, f"cannot be read as a date and time: {settings[name]!r}", remedy
