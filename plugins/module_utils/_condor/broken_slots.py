"""Slots that the startd has given up on, and the GPUs that went with them. Releases before 24.2 have none."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .._system.errors import Problem
from .classad import Ad, split_list
from .gpu_ids import attribute_name
from .slot_state import is_dynamic

# The values of SlotBrokenCode for a slot that asks for more than the node has.
_DOES_NOT_FIT = (1, 2)
_NO_EXECUTE_FOLDER = 3


@dataclass(frozen=True)
class BrokenSlot:
    name: str
    reason: str
    gpus: list[str]
    code: int | None = None

    @property
    def restart_may_mend(self) -> bool:
        """One that does not fit would be built the same way again."""
        return self.code not in _DOES_NOT_FIT

    @property
    def problem(self) -> Problem:
        if self.code in _DOES_NOT_FIT:
            remedy = "Have the slot types ask for no more than the node has, then run the site playbook."
        elif self.code == _NO_EXECUTE_FOLDER:
            remedy = (
                "Give the slot an EXECUTE folder that the condor user owns, then run site with maintenance_retry=true."
            )
        else:
            remedy = "Run the site playbook, which restarts the startd when its jobs have ended."
        held = f" No job can get {', '.join(self.gpus)}." if self.gpus else ""
        return Problem("slot_broken", f"{self.name} is broken: {self.reason}.{held}", remedy)


def is_broken(slot: Ad) -> bool:
    return slot.text("SlotBrokenReason") is not None


def find_broken(slots: Sequence[Ad], daemon: Ad) -> Iterator[BrokenSlot]:
    for slot in slots:
        name = str(slot.text("Name"))
        if is_broken(slot):
            reason = " ".join(str(slot.text("SlotBrokenReason")).split()).rstrip(".")
            yield BrokenSlot(name, reason, list(dict.fromkeys(_assigned(slot))), slot.integer("SlotBrokenCode"))
        elif has_lost_children(slot):
            reason = "; ".join(reasons_in(daemon)) or "the startd could not clean up after a job"
            yield BrokenSlot(f"A dynamic slot of {name}", reason, _in_no_child(slot, slots))


def has_lost_children(slot: Ad) -> bool:
    """The startd deletes a broken dynamic slot, and the parent never gets its resources back."""
    return any(f"BrokenSlot{resource}" in slot for resource in ("Cpus", "Memory", "Disk", "GPUs"))


def serving_gpus(slot: Ad, slots: Sequence[Ad]) -> list[str]:
    """A partitionable slot's AssignedGPUs also names those of its children, the broken ones included."""
    if is_broken(slot):
        return []
    if has_lost_children(slot) or any(map(is_broken, _children(slot, slots))):
        return available_gpus(slot)
    return _assigned(slot)


def reasons_in(daemon: Ad) -> list[str]:
    """Why slots that have no ad are missing."""
    reasons = (daemon.text(name) for name in daemon if name.lower().endswith("brokenreason"))
    return sorted({" ".join(reason.split()).rstrip(".") for reason in reasons if reason})


def _in_no_child(parent: Ad, slots: Sequence[Ad]) -> list[str]:
    """BrokenSlotGPUs cannot tell: it holds the number of free GPUs."""
    elsewhere = {*available_gpus(parent), *split_list(parent.text("OfflineGPUs"))}
    elsewhere.update(gpu_id for child in _children(parent, slots) for gpu_id in _assigned(child))
    return sorted(set(_assigned(parent)) - elsewhere)


def _children(parent: Ad, slots: Sequence[Ad]) -> list[Ad]:
    if is_dynamic(parent):
        return []
    return [slot for slot in slots if is_dynamic(slot) and slot.get("SlotID") == parent.get("SlotID")]


def _assigned(slot: Ad) -> list[str]:
    return split_list(slot.text("AssignedGPUs"))


def available_gpus(slot: Ad) -> list[str]:
    """AvailableGPUs is a list of references to each GPU's properties."""
    available = str(slot.get("AvailableGPUs"))
    return [gpu_id for gpu_id in _assigned(slot) if f"(GPUs_{attribute_name(gpu_id)})" in available]
