"""The slots as they would be once the startd has read another configuration."""

from __future__ import annotations

from dataclasses import dataclass

from .._condor import start_clauses
from .._condor.classad import split_list
from .._condor.config import Config
from .snapshot import Snapshot
from .text_ads import TextAd, number, one_line, respelt

# What decides whether a job may run on.
ENDING_KNOBS = (
    *(f"{name}{form}" for name in ("preempt", "suspend", "want_suspend") for form in ("", "_vanilla", "_vm")),
    *("want_hold", "maxjobretirementtime"),
)


@dataclass(frozen=True)
class ComingPolicy:
    slots: list[TextAd]
    # The attributes that differ in some slot, each with the knob that it comes from.
    changed: dict[str, str]


def coming_policy(snapshot: Snapshot, config: Config) -> ComingPolicy:
    listed = [*split_list(config.value("STARTD_ATTRS").lower()), *snapshot.configured_attributes]
    own = [name for name in listed if name not in snapshot.probed and not _is_passing(name)]
    dropped = set(own) - set(split_list(config.value("STARTD_ATTRS").lower()))
    knobs = [
        {name: _knob(config, slot, name) for name in ("start", *ENDING_KNOBS, *own) if name not in dropped}
        for slot in snapshot.slots
    ]
    values = [{name: one_line(config.value(knob)) for name, knob in of_slot.items()} for of_slot in knobs]
    slots, changed = [], {}
    for slot, of_slot, new in zip(snapshot.slots, knobs, respelt([_set(found) for found in values])):
        # A slot that is leaving or drained shows no START of the configuration's.
        names = [name for name in (*of_slot, *dropped) if new and (name != "start" or _shows_start(slot))]
        differing = [name for name in names if slot.get(name) != new.get(name)]
        changed.update({name: of_slot.get(name, "STARTD_ATTRS") for name in differing})
        slots.append(_set({**slot, **{name: new.get(name, "") for name in differing}}))
    return ComingPolicy(slots, changed)


def _is_passing(name: str) -> bool:
    """Our attributes come and go with the cordon and the health check. Our clauses are policy."""
    return name.startswith("gpufleet") and not name.startswith(start_clauses.PREFIX.lower())


def _knob(config: Config, slot: TextAd, name: str) -> str:
    is_policy = name == "start" or name in ENDING_KNOBS
    own = f"SLOT_TYPE_{abs(number(slot, 'slottypeid'))}_{name}" if is_policy else f"SLOT{number(slot, 'slotid')}_{name}"
    return own if config.value(own) else name


def _shows_start(slot: TextAd) -> bool:
    return "start" in slot and slot.get("draining") != "true"


def _set(ad: TextAd) -> TextAd:
    return {name: value for name, value in ad.items() if value}
