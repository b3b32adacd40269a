"""Reads the durations and reserves that administrators type. Each raises ValueError."""

from __future__ import annotations

import re
from dataclasses import dataclass
from fractions import Fraction

_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "": 1}
# The 1.000 of 1.000 s may be a thousand.
_PART = r"([0-9]{1,9}(?:\.[0-9]{1,2})?) *(d(?:ays?)?|h(?:(?:ou)?rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?|$)"
_MIB = {"t": 1024**2, "g": 1024, "m": 1, None: 1}
# HTCondor keeps times in 32 bits.
_LONGEST = 3650 * _SECONDS["d"]


def seconds(text: str, longest: int = _LONGEST) -> int:
    """`3600`, `90m`, `1d 12h`, `1.5 hours`, `48:00:00`."""
    text = re.sub(r"^([0-9]+):([0-5][0-9]):([0-5][0-9])$", r"\1h \2m \3s", text.strip().lower())
    # The 30 of 1h30 would be seconds.
    if not re.fullmatch(rf"({_PART} *)+", text) or re.search(r"[dh][a-z]* *[0-9.]+$", text):
        raise ValueError(text)
    total = sum(Fraction(number) * _SECONDS[unit[:1]] for number, unit in re.findall(_PART, text))
    if total > longest or total != int(total):
        raise ValueError(text)
    return int(total)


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
