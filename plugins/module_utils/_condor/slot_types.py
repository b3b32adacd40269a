"""Reads the value of one SLOT_TYPE_<n>, as buildSlotRequest in HTCondor's slot_builder.cpp does."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, field

CPUS = "CPUs"
MEMORY = "MiB of memory"
GPUS = "GPUs"
DISK = "disk"
SWAP = "swap"

# Any start of these words will do, and the first that fits counts.
_NAMES = {"cpus": CPUS, "ram": MEMORY, "memory": MEMORY, "swap": SWAP, "virtualmemory": SWAP, "disk": DISK}
_NUMBER = re.compile(r"\s*([-+]?(?:\d{1,18}\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)\s*(.?)", re.ASCII)
_MEBIBYTES = {"g": 2**10, "t": 2**20, "p": 2**30}


class Unknowable(Exception):  # noqa: N818
    """The slots depend on something that cannot be worked out here."""


@dataclass(frozen=True)
class Share:
    """An amount, a fraction of what the node has, or with neither `auto`: an equal part of the rest."""

    amount: float | None = None
    fraction: float | None = None

    def of(self, total: float) -> float | None:
        return self.amount if self.fraction is None else self.fraction * total


@dataclass(frozen=True)
class Request:
    shares: dict[str, Share] = field(default_factory=dict)
    default: Share = Share()
    gpu_constraint: str = ""

    def share(self, resource: str) -> Share:
        return self.shares.get(resource, self.default)


def parse_request(text: str, other_resources: Collection[str] = (), has_units: bool = False) -> Request:
    """Raises ValueError for what the startd rejects. `other_resources` are the site's own, in lower case."""
    separator = r"\n" if "\n" in text else "," if has_units and "," in text else r"[,\s]"
    shares, default, constraint = {}, Share(), ""
    for item in filter(None, map(str.strip, re.split(separator, text))):
        name, assigns, value = (part.strip() for part in item.partition("="))
        if not assigns:
            default = _share(item)
            if default.amount or (default.fraction or 0) > 1:
                raise ValueError(f"`{item}` is no fraction or percentage of the node")
            continue
        if not value:
            raise ValueError(f"`{item}` has no value; on one line, no space may stand beside `=`")
        value, _colon, condition = (part.strip() for part in value.partition(":"))
        resource = GPUS if name.lower() == "gpus" else None if name.lower() in other_resources else _standard(name)
        share = _share(value, _MEBIBYTES if has_units and resource == MEMORY else None)
        if share.amount and not resource and name.lower() not in other_resources:
            raise ValueError(f"the node has no resource `{name}`")
        if share.amount and resource in (DISK, SWAP):
            if not has_units:
                raise ValueError(f"{resource} takes only a fraction or percentage")
            share = Share(0)
        if resource:
            shares[resource] = share
        if resource == GPUS:
            constraint = condition or constraint
    return Request(shares, default, constraint)


def _standard(name: str) -> str | None:
    return next((resource for word, resource in _NAMES.items() if word.startswith(name.lower())), None)


def _share(text: str, units: dict[str, int] | None = None) -> Share:
    if text.lower() in ("auto", "automatic"):
        return Share()
    if text.lower() in ("min", "minimal") or text.startswith("-"):
        raise Unknowable(f"the share `{text}` is not modelled")
    number, unit = _leading_number(text)
    if "%" in text:
        return Share(fraction=number / 100)
    if "/" in text:
        denominator = _leading_number(text.partition("/")[2])[0]
        if denominator <= 0:
            raise ValueError(f"`{text}` is no fraction")
        return Share(fraction=number / denominator)
    scale = (units or {}).get(unit.lower())
    return Share(int(number) * scale if scale else number)


def _leading_number(text: str) -> tuple[float, str]:
    """As C's atof, which never fails, and the character after it."""
    found = _NUMBER.match(text)
    return (float(found[1]), found[2]) if found else (0, "")
