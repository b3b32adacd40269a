"""What one slot's ad says that the slot is doing."""

from __future__ import annotations

from .classad import Ad

# What is_stopping reads, and a constraint that picks the ads for which it may hold.
STOPPING_ATTRIBUTES = ("Requirements", "Draining", "State", "Activity", "PreemptingUser")
MAY_BE_STOPPING = '(DynamicSlot =!= true && unparse(Requirements) =?= "false")'


def is_dynamic(slot: Ad) -> bool:
    return slot.get("DynamicSlot") is True


def has_start(slot: Ad) -> bool:
    """A slot that is broken, matched, preempting, drained or stopping has none, and matches no job."""
    return "Start" in slot


def is_held_for_job(slot: Ad) -> bool:
    """Also just before a job, between two, and while one leaves."""
    if slot.integer("NumCODClaims"):
        return True
    if slot.get("IsDataSlot") is True:
        return False
    if slot.get("State") == "Claimed":
        # A schedd can claim a partitionable slot, but its jobs run in dynamic ones.
        return slot.get("PartitionableSlot") is not True
    return slot.get("State") in ("Matched", "Preempting")


def has_starter_without_job(slot: Ad) -> bool:
    """A data slot keeps input files for later jobs, and the Backfill state runs BOINC while there is no job."""
    return (slot.get("IsDataSlot") is True or slot.get("State") == "Backfill") and slot.get("Activity") != "Idle"


def is_draining(slot: Ad) -> bool:
    return slot.get("Draining") is True or slot.get("State") == "Drained"


def is_stopping(slot: Ad) -> bool:
    """No attribute says that the startd waits to exit. Its slots then refuse every job, with no reason of their own."""
    if slot.get("Requirements") is not False or is_draining(slot):
        return False
    if slot.get("State") == "Claimed" and slot.get("Activity") in ("Retiring", "Suspended"):
        return "PreemptingUser" not in slot
    return slot.get("State") in ("Owner", "Unclaimed", "Backfill")
