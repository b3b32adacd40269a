"""Slots as a running startd has them, and as buildCpuAttrs in HTCondor's slot_builder.cpp would make them."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from .._gpu.model import GpuReport
from .._system.errors import Failure, Problem
from .classad import Ad, split_list
from .gpu_ids import resolve
from .slot_types import CPUS, DISK, GPUS, MEMORY, SWAP, Request
from .startd import Startd

_ROUNDING = 1e-6


@dataclass(frozen=True)
class Slot:
    """A static or partitionable slot with all that it owns. A shared GPU's id is repeated."""

    type: int
    partitionable: bool
    backfill: bool
    cpus: int
    memory_mib: int
    gpus: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class SlotType:
    """`label` names its setting for people. `fitting` holds the places in Resources.gpus that its constraint allows."""

    number: int
    count: int
    label: str
    request: Request = field(default_factory=Request)
    partitionable: bool = False
    backfill: bool = False
    fitting: Collection[int] | None = None


@dataclass(frozen=True)
class Resources:
    """`gpus` are in the startd's order, or None if unknown. `fractions` are the other resources to check."""

    cpus: int
    memory_mib: int
    gpus: Sequence[str] | None
    fractions: Sequence[str] = (DISK, SWAP)

    @property
    def totals(self) -> dict[str, float]:
        gpus = {} if self.gpus is None else {GPUS: len(self.gpus)}
        return {CPUS: self.cpus, MEMORY: self.memory_mib, **gpus, **dict.fromkeys(self.fractions, 1.0)}


def build_slots(types: Sequence[SlotType], node: Resources) -> list[Slot]:
    """Raises Failure if they do not fit. Backfill slots share out the whole node a second time."""
    slots = []
    for backfill in (False, True):
        wanted = [kind for kind in types if kind.backfill == backfill for _slot in range(kind.count)]
        given = {resource: _share_out(resource, total, wanted) for resource, total in node.totals.items()}
        free = dict(list(enumerate(node.gpus or ()))[:: -1 if backfill else 1])
        for place, kind in enumerate(wanted):
            gpus = _take_gpus(kind, int(given[GPUS][place]), free) if GPUS in given else []
            cpus, memory = int(given[CPUS][place] + 0.1), int(given[MEMORY][place])
            slots.append(Slot(kind.number, kind.partitionable, backfill, cpus, memory, gpus))
    return sorted(slots, key=lambda slot: slot.type)


def _share_out(resource: str, total: float, wanted: Sequence[SlotType]) -> list[float]:
    asked = [_asked(resource, total, kind) for kind in wanted]
    left = total
    for amount in asked:
        # The startd counts the CPUs that are left in a whole number.
        left = int(left - (amount or 0)) if resource == CPUS else left - (amount or 0)
        if left < -_ROUNDING:
            raise _too_much(resource, total, wanted, asked)
    waiting = asked.count(None)
    if waiting and resource != GPUS and (left / waiting < 1 if resource in (CPUS, MEMORY) else left <= 0):
        raise _too_much(resource, total, wanted, asked)
    if resource != GPUS:
        return [left / waiting if amount is None else amount for amount in asked]
    given, any_left = [], left >= 1
    for amount in asked:
        # The first slots get the odd GPUs.
        share = amount if amount is not None else math.ceil(left / waiting) if any_left else 0
        if amount is None:
            left, waiting = left - share, waiting - 1
        given.append(share)
    return given


def _asked(resource: str, total: float, kind: SlotType) -> float | None:
    amount = kind.request.share(resource).of(total)
    if amount is None or resource not in (CPUS, MEMORY):
        return amount
    return max(int(amount) if resource == MEMORY else amount, 1)


def _take_gpus(kind: SlotType, count: int, free: dict[int, str]) -> list[str]:
    places = [place for place in free if kind.fitting is None or place in kind.fitting][:count]
    if len(places) < count:
        condition = f" with `{kind.request.gpu_constraint}`" if kind.fitting is not None else ""
        message = f"A slot of {kind.label} asks for {_count(count, 'GPU')}{condition}, and {len(places)} are left."
        if kind.fitting == [] and (kind.request.gpu_constraint or "").startswith('"'):
            remedy = 'Correct the condition. Name a GPU by its whole UUID, or as `DevicePciBusId == "0000:1A:00.0"`.'
            raise Failure(Problem("slots_do_not_fit", message, remedy))
        raise _unfit(message)
    return [free.pop(place) for place in places]


def _too_much(resource: str, total: float, wanted: Sequence[SlotType], asked: Sequence[float | None]) -> Failure:
    def amount(value: float) -> str:
        return f"{value * 100:.4g}%" if resource in (DISK, SWAP) else f"{round(value, 2):.12g}"

    parts = Counter((kind.label, each) for kind, each in zip(wanted, asked) if each != 0)
    detail = "; ".join(
        f"{count} x {'a part of the rest' if each is None else amount(each)} for {label}"
        for (label, each), count in parts.items()
    )
    slots = "backfill slots" if wanted[0].backfill else "slots"
    return _unfit(f"The {slots} ask for more {resource} than the node's {amount(total)}: {detail}.")


def _unfit(message: str) -> Failure:
    remedy = "Ask for less, or use `auto` or a percentage. GPUs that are faulty, offline or excluded do not count."
    return Failure(Problem("slots_do_not_fit", message, remedy))


def running_slots(startd: Startd) -> list[Slot]:
    """Without dynamic slots, which are parts of these, and without GPUs that have gone offline."""
    offline, slots = startd.offline_gpus, []
    for ad in sorted(startd.slots, key=lambda ad: ad.integer("SlotID") or 0):
        if ad.get("DynamicSlot") is True:
            continue
        slots.append(
            Slot(
                type=ad.integer("SlotTypeID") or 0,
                partitionable=ad.get("PartitionableSlot") is True,
                backfill=ad.get("BackfillSlot") is True,
                cpus=_built_with(ad, "Cpus"),
                memory_mib=_built_with(ad, "Memory"),
                gpus=[gpu_id for gpu_id in split_list(ad.text("AssignedGPUs")) if gpu_id not in offline],
            )
        )
    return slots


def _built_with(slot: Ad, resource: str) -> int:
    """The total falls by what broken dynamic slots have taken."""
    parts = (slot.get(f"{prefix}Slot{resource}") for prefix in ("Total", "Broken"))
    return int(sum(part for part in parts if isinstance(part, (int, float))))


def with_uuids(slots: Sequence[Slot], hardware: GpuReport, properties: Ad) -> list[Slot]:
    """An id that names no GPU stays as it is."""
    ids = {gpu_id for slot in slots for gpu_id in slot.gpus}
    uuids = {gpu_id: resolve(gpu_id, hardware, properties) or gpu_id for gpu_id in ids}
    return [replace(slot, gpus=[uuids[gpu_id] for gpu_id in slot.gpus]) for slot in slots]


def gpu_models(hardware: GpuReport) -> dict[str, str]:
    """What to call each UUID."""
    models = {device.uuid: device.name or "GPU" for device in hardware.devices if device.uuid}
    for device in hardware.devices:
        models.update({part.uuid: f"MIG instance of {device.name}" for part in device.mig.instances if part.uuid})
    return models


def describe_slots(slots: Sequence[Slot], models: Mapping[str, str]) -> list[str]:
    """A line for each run of slots that are alike."""

    def kind(slot: Slot) -> tuple[str, str]:
        name = ("partitionable" if slot.partitionable else "static") + " backfill" * slot.backfill + " slot"
        cards = Counter(models.get(gpu_id, "unknown GPU") for gpu_id in dict.fromkeys(slot.gpus))
        gpus = ", ".join(f"{count} x {model}" for model, count in sorted(cards.items())) or "no GPU"
        shared = f", shared as {len(slot.gpus)}" if len(slot.gpus) > sum(cards.values()) else ""
        return name, f"{_count(slot.cpus, 'CPU')}, {slot.memory_mib} MiB, {gpus}{shared}"

    return [f"{_count(len(list(run)), name)}: {holds}" for (name, holds), run in itertools.groupby(slots, kind)]


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
