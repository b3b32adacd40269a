"""Finds the open nodes whose START lets no GPU job in. HTCondor evaluates it, for the whole pool at once."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .._condor import slot_state
from .._condor.classad import Ad
from .._policy_trial import admission
from .._policy_trial.text_ads import TextAd

_EXPRESSION = "/Expr("
# Large, and of no use without a real job.
_LEFT_OUT = (
    "requirements",
    "withinresourcelimits",
    "availablegpus",
    "gpus_gpu",
    "gpus_mig",
    "gpufleetgpu",
    "gpufleetidle",
)


def start_refusals(machines: Mapping[str, Sequence[Ad]]) -> dict[str, str]:
    """By machine, the clause that refuses. A node with one slot that admits jobs is not among them."""
    slots = {name: [ad for ad in ads if _serves(ad)] for name, ads in machines.items()}
    shut = admission.shut_slots(admission.free_slots([_as_text(ad) for own in slots.values() for ad in own]), None)
    found = {name: [shut.get(str(ad.text("Name"))) for ad in own] for name, own in slots.items()}
    return {name: f"START admits no ordinary GPU job. {own[0]}" for name, own in found.items() if own and all(own)}


def _serves(slot: Ad) -> bool:
    return slot_state.has_start(slot) and bool(slot.integer("TotalSlotGPUs")) and not slot_state.is_dynamic(slot)


def _as_text(ad: Ad) -> TextAd:
    return {name.lower(): _spelt(ad[name]) for name in ad if not name.lower().startswith(_LEFT_OUT)}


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
