"""Finds the open nodes whose START lets no GPU job in. HTCondor evaluates it, for the whole pool at once."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from .._condor import slot_state, start_clauses
from .._condor.classad import Ad
from .._policy_trial import admission
from .._policy_trial.text_ads import REFERENCE, TextAd

_EXPRESSION = "/Expr("
_ALWAYS_READ = ("start", "totalslotgpus", "totalslotcpus", "totalslotmemory", "draining")
# Where one of ours refuses every job, the ad says why in other words.
_OUR_CLAUSES = {name.lower() for name in start_clauses.MEANINGS}


def start_refusals(machines: Mapping[str, Sequence[Ad]]) -> dict[str, str]:
    """By machine, the clause that refuses. A node is not among them if one slot may admit some job."""
    # Most slots are alike in all that START reads, so the first of each kind stands for the others.
    firsts: dict[tuple[tuple[str, str], ...], str] = {}
    stand_ins = {
        machine: [
            firsts.setdefault(tuple(_read_by_start(ad).items()), str(ad.text("Name"))) for ad in filter(_serves, ads)
        ]
        for machine, ads in machines.items()
    }
    shut = admission.shut_slots(
        admission.free_slots([{**dict(kind), "name": _spelt(name)} for kind, name in firsts.items()]), None
    )
    return {
        machine: f"START admits no ordinary GPU job. {shut[names[0]]}"
        for machine, names in stand_ins.items()
        if names and all(name in shut and shut[name].is_certain for name in names)
    }


def _serves(slot: Ad) -> bool:
    return slot_state.has_start(slot) and bool(slot.integer("TotalSlotGPUs")) and not slot_state.is_dynamic(slot)


def _read_by_start(ad: Ad) -> TextAd:
    slot, names = TextAd(), list(_ALWAYS_READ)
    while names:
        name = names.pop()
        if name not in slot and name in ad:
            slot[name] = "true" if name in _OUR_CLAUSES else _spelt(ad[name])
            names += _names_in(slot[name])
    return slot


@functools.cache
def _names_in(expression: str) -> list[str]:
    return [found["name"].lower() for found in REFERENCE.finditer(expression) if found["name"]]


def _spelt(value: Any) -> str:
    """From -json back to the old syntax, in which a backslash stands for itself."""
    if isinstance(value, str):
        if value.startswith(_EXPRESSION):
            return " ".join(value[len(_EXPRESSION) : -len(")/")].replace("\\\\", "\\").splitlines())
        return '"' + " ".join(value.replace('"', '\\"').rstrip("\\").splitlines()) + '"'
    if isinstance(value, list):
        return "{" + ", ".join(map(_spelt, value)) + "}"
    if isinstance(value, dict):
        return "[" + "; ".join(f"{name} = {_spelt(member)}" for name, member in value.items()) + "]"
    return "undefined" if value is None else str(value).lower()
