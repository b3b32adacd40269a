"""Sorts one machine's GPUs into in use, free, out and missing, from its slot ads."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from .._condor import attributes, slot_state, start_clauses
from .._condor.broken_slots import available_gpus, is_broken
from .._condor.classad import Ad, split_list
from .._condor.gpu_ids import attribute_name
from .._protocol.pool import HTCONDOR, UNKNOWN_MODEL, GpuCounts, OutGpu

_GONE = ("gpu_missing", "gpu_lost")


def take_stock(machine: Ad, slots: Sequence[Ad]) -> tuple[dict[str, GpuCounts], list[OutGpu]]:
    """The counts by model, and why each GPU is out. `slots` has no dynamic ones."""
    states = _offered(slots)
    offline = {gpu_id for slot in slots for gpu_id in split_list(slot.text("OfflineGPUs"))}
    # The list outlives a startd that was rolled back to the site's own discovery, whose ids differ.
    known = dict(_columns(machine, attributes.GPUS, attributes.GPU_MODELS)) if attributes.DISCOVERY in machine else {}
    models = {str(gpu_id): str(model) for gpu_id, model in known.items() if model}
    states = {**dict.fromkeys(models, "missing"), **states, **dict.fromkeys(sorted(offline), "out")}

    out = _outages(machine)
    # The outage of a card in MIG mode names the card, and HTCondor its slices.
    slices = {gpu_id for gpu_id in offline if "MIG-" in gpu_id} if any(gpu.id not in states for gpu in out) else set()
    for gpu in out:
        if gpu.id in states or not slices:
            states[gpu.id] = "missing" if gpu.code in _GONE else "out"
    unexplained = sorted(offline - slices - {gpu.id for gpu in out})
    out += [OutGpu(gpu_id, HTCONDOR, "listed in OFFLINE_MACHINE_RESOURCE_GPUs") for gpu_id in unexplained]

    counts: dict[str, GpuCounts] = {}
    for gpu_id, state in states.items():
        of_model = counts.setdefault(models.get(gpu_id) or _model(gpu_id, slots), GpuCounts())
        setattr(of_model, state, getattr(of_model, state) + 1)
    return counts, out


def _offered(slots: Sequence[Ad]) -> dict[str, str]:
    """A partitionable slot also names the GPUs of its children. Sites that give only a number have no names."""
    states: dict[str, str] = {}
    for slot in slots:
        unnamed = (f"{slot.text('Name')} {number}" for number in range(min(slot.integer("TotalSlotGPUs") or 0, 1024)))
        assigned = split_list(slot.text("AssignedGPUs")) or list(unnamed)
        if is_broken(slot):
            states = {**dict.fromkeys(assigned, "missing"), **states}
            continue
        if _is_shut_by_one_gpu(slot, assigned):
            states = {**dict.fromkeys(assigned, "out"), **states}
            continue
        if slot.get("PartitionableSlot") is not True:
            free = [] if slot_state.is_held_for_job(slot) else assigned
        else:
            free = available_gpus(slot) or assigned[: slot.integer("GPUs") or 0]
        states = {**dict.fromkeys(assigned, "in_use"), **states, **dict.fromkeys(free, "free")}
    return states


def _is_shut_by_one_gpu(slot: Ad, assigned: Sequence[str]) -> bool:
    """Our START keeps GPU jobs from a static slot that has an offline GPU."""
    if slot.get("PartitionableSlot") is True or slot_state.is_held_for_job(slot):
        return False
    return not set(split_list(slot.text("OfflineGPUs"))).isdisjoint(assigned) and start_clauses.reads(
        slot, "OfflineGPUs"
    )


def _outages(machine: Ad) -> list[OutGpu]:
    names = (attributes.OFFLINE_BY, attributes.OFFLINE_REASONS, attributes.OFFLINE_CODES, attributes.OFFLINE_SINCE)
    return [
        OutGpu(
            str(gpu_id), str(by), str(reason), str(code) if code else None, since if isinstance(since, int) else None
        )
        for gpu_id, by, reason, code, since in _columns(machine, attributes.OFFLINE_GPUS, *names)
    ]


def _columns(machine: Ad, *names: str) -> list[Any]:
    """Lists that have an item for each GPU, as rows. An earlier release lacks some of them."""
    lists = [found if isinstance(found := machine.get(name), list) else [] for name in names]
    return [row for row in zip_longest(*lists) if row[0]]


def _model(gpu_id: str, slots: Sequence[Ad]) -> str:
    for slot in slots:
        own = slot.get(f"GPUs_{attribute_name(gpu_id)}")
        if isinstance(own, dict) and (name := Ad(own).text("DeviceName")):
            return name
    holders = [slot for slot in slots if gpu_id in split_list(slot.text("AssignedGPUs"))] or slots
    shared = (slot.text(name) for slot in holders for name in ("GPUs_DeviceName", "CUDADeviceName"))
    return next((name for name in shared if name and not name.startswith("/Expr(")), UNKNOWN_MODEL)
