"""Reads the durations and reserves that administrators type. Each raises ValueError."""

from __future__ import annotations

import re
from dataclasses import dataclass
from fractions import Fraction

_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "": 1}
_MIB = {"t": 1024**2, "g": 1024, "m": 1, None: 1}
# HTCondor keeps times in 32 bits.
_LONGEST = 3650 * _SECONDS["d"]


def seconds(text: str) -> int:
    """`3600`, `90m`, `1d 12h`."""
    part = r"([0-9]{1,9}) *([dhms]|$)"
    if not re.fullmatch(rf"({part} *)+", text.strip().lower()):
        raise ValueError(text)
    total = sum(int(number) * _SECONDS[unit] for number, unit in re.findall(part, text.strip().lower()))
    if total > _LONGEST:
        raise ValueError(text)
    return total


@dataclass(frozen=True)
class Reserve:
    """An amount for each GPU, or a share of the node for all of them together."""

    each: int | None = None
    share: Fraction = Fraction(0)

    def for_one(self, total: int, gpus: int) -> int:
        return int(total * self.share / gpus) if self.each is None else self.each

    def share_of(self, total: int, gpus: int) -> Fraction:
        return self.share if self.each is None else Fraction(self.each * gpus, total)


def reserve(text: str, has_unit: bool) -> Reserve:
    """`4` or `50%`. With a unit, also `16G`, and a bare number is MiB."""
    text = text.strip().lower()
    percent = re.fullmatch(r"([0-9]{1,3}(?:\.[0-9]{1,2})?) *%", text)
    if percent and 0 < Fraction(percent[1]) <= 100:
        return Reserve(share=Fraction(percent[1]) / 100)
    amount = re.fullmatch(r"([0-9]{1,9}) *(?:([mgt])(?:i?b)?)?", text)
    if not amount or not int(amount[1]) or (amount[2] and not has_unit):
        raise ValueError(text)
    return Reserve(each=int(amount[1]) * _MIB[amount[2]])
