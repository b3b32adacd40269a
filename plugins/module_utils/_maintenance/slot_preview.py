"""The slots before and after a restart, and the refusal of slots that cannot work."""

from __future__ import annotations

from .._condor import guard
from .._condor.classad import Ad, split_list
from .._condor.discovery import DETECTED
from .._condor.gpu_ids import resolve
from .._condor.nvml_inventory import inventory_from_nvml
from .._condor.slot_config import GpuInventory, configured_slots
from .._condor.slot_types import Unknowable
from .._condor.slots import Slot, describe_slots, gpu_models, running_slots, with_uuids
from .._protocol.report import RESTART
from .._system.errors import Failure, Problem
from . import cordon
from .assessment import Assessment
from .target import Target


def preview_slots(found: Assessment) -> dict[str, list[str]] | None:
    """None unless they are known to change. Raises Failure for slots that a restart must not be tried with."""
    closure, target = found.state.closure, found.target
    # Work that is under way fails in its turn, where the failure undoes it.
    if found.cost != RESTART or (closure and (closure.idle_work or closure.undoing)):
        return None
    with cordon.saying_if_closed(closure):
        try:
            after = _slots_after(found)
        except Failure as failure:
            raise Failure(*failure.problems, *(found.startd.slot_problems if found.startd else ())) from failure
    if after is None:
        return None
    before = with_uuids(running_slots(found.startd), target.hardware, found.startd.properties) if found.startd else []
    models = gpu_models(target.hardware)
    lines = {"before": describe_slots(before, models), "after": describe_slots(after, models)}
    return lines if lines["before"] != lines["after"] else None


def _slots_after(found: Assessment) -> list[Slot] | None:
    target = found.target
    # Another release may read the same lines in another way.
    if found.declaration.idle_steps.get("htcondor"):
        return None
    inventory = coming_inventory(found)
    try:
        slots = configured_slots(target.config, inventory)
    except Unknowable:
        return None
    if inventory is None:
        return None
    slots = with_uuids(slots, target.hardware, inventory.ad)
    left_out = target.expected_gpus - {uuid for slot in slots for uuid in slot.gpus}
    if left_out:
        raise Failure(_left_out(target, sorted(left_out), slots))
    return slots


def coming_inventory(found: Assessment) -> GpuInventory | None:
    """What the restarted startd will be told, or None if that is not the guard's to say or is yet to change."""
    target, steps = found.target, found.declaration.idle_steps
    options = target.guard
    if options and options.disabled:
        return GpuInventory([])
    may_find_more = steps.get("nvidia_driver") or not found.inventory
    if not options or steps.get("mig") or (may_find_more and target.hardware.status != "ok"):
        return None
    ad = Ad(
        found.inventory.gpus
        if found.inventory
        else guard.arranged(inventory_from_nvml(target.offered, options.command), options, target.hardware)
    )
    ids = split_list(ad.text(DETECTED))
    unwanted = {gpu_id for gpu_id in ids if resolve(gpu_id, target.hardware, ad) not in target.expected_gpus}
    return GpuInventory(ids, ad, unwanted, exact=found.inventory is not None)


def _left_out(target: Target, uuids: list[str], slots: list[Slot]) -> Problem:
    held, total = len(target.expected_gpus) - len(uuids), len(target.expected_gpus)
    numbers = "|".join(sorted({str(slot.type) for slot in slots}))
    settings = target.config.from_files(rf"SLOT_TYPE_({numbers})|NUM_SLOTS")
    return Problem(
        "gpu_in_no_slot",
        f"The slots would hold {held} of the node's {total} GPUs, and leave out {', '.join(uuids)}.",
        f"Give a slot type `GPUs=auto`: {', '.join(f'{found.name} ({found.where})' for found in settings)}. "
        "Or name the GPU in startd_gpu_exclude.",
    )
