"""Cuts a node into slots. GPUs are `auto` wherever they can be: a startd that finds too few for a slot exits."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from ...module_utils._condor.slot_groups import Group, gpus_of_group
from ...module_utils._system.errors import Failure, Problem
from . import amounts
from .amounts import Reserve
from .gpus import Offer

PARTITIONABLE, GPU_AND_CPU, PER_GPU, PER_MODEL = "partitionable", "gpu_and_cpu", "per_gpu", "per_model"
# The startd rounds a job's memory up to this, in MiB.
_MEMORY_STEP = 128
_CPUS, _MEMORY = "startd_gpu_reserve_cpus", "startd_gpu_reserve_memory"


@dataclass(frozen=True)
class Size:
    """`gpus` counts a shared GPU once for each job."""

    cpus: int
    memory: int
    gpus: int


@dataclass(frozen=True)
class SlotType:
    """The values are in HTCondor's words."""

    title: str
    count: int = 1
    partitionable: bool = True
    cpus: str = "auto"
    memory: str = "auto"
    gpus: str = "auto"

    @property
    def has_gpus(self) -> bool:
        return self.gpus != "0"


@dataclass(frozen=True)
class Layout:
    """With no types, the site's own stay."""

    types: list[SlotType] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)
    # What START keeps for each free GPU.
    kept_cpus: int = 0
    kept_memory: int = 0


_CPU_SLOT = SlotType("The CPU slot", gpus="0")


def plan_layout(settings: Mapping[str, Any], size: Size, offer: Offer) -> Layout:
    """Raises Failure, with the numbers, if the node is too small."""
    name = settings["startd_gpu_layout"]
    cpus, memory = (settings[key] and amounts.reserve(settings[key], key == _MEMORY) for key in (_CPUS, _MEMORY))
    if not size.gpus:
        return Layout([SlotType("One slot")] if name else [])
    if name in (GPU_AND_CPU, PER_GPU):
        # What is not given follows what is.
        given = cpus.share_of(size.cpus, size.gpus) if cpus else memory and memory.share_of(size.memory, size.gpus)
        other = Reserve(
            share=min(Fraction(given), Fraction(1)) if given else Fraction(1, 2 if name == GPU_AND_CPU else 1)
        )
        _check_fit(cpus or other, memory or other, size)
        for_cpu_jobs = settings["startd_gpu_admission"] != "gpu_jobs_only"
        return Layout(_own_slots(name, cpus or other, memory or other, size, for_cpu_jobs))
    _check_fit(cpus, memory, size)
    kept = {
        "kept_cpus": cpus.for_one(size.cpus, size.gpus) if cpus else 0,
        "kept_memory": memory.for_one(size.memory, size.gpus) // _MEMORY_STEP * _MEMORY_STEP if memory else 0,
    }
    ordered = sorted(offer.models.items(), key=lambda item: item[1]) if name == PER_MODEL else []
    # With fewer GPUs than the others' slots need, one slot is all that a startd could make.
    if len(ordered) < 2 or offer.in_service < offer.count - ordered[-1][1]:
        return Layout([SlotType("One slot")] if name else [], [], **kept)
    _check_fit(Reserve(each=1), None, size)
    groups = [Group(model, count * size.gpus // offer.count) for model, count in ordered[:-1]]
    types = [
        SlotType(
            group.model,
            cpus=str(size.cpus * group.count // size.gpus),
            memory=f"{group.count}/{size.gpus}",
            gpus=gpus_of_group(group, number),
        )
        for number, group in enumerate(groups, 1)
    ]
    return Layout([*types, SlotType(ordered[-1][0])], groups, **kept)


def _own_slots(name: str, cpus: Reserve, memory: Reserve, size: Size, for_cpu_jobs: bool) -> list[SlotType]:
    count = size.gpus if name == PER_GPU else 1
    slot_cpus = int(cpus.share_of(size.cpus, size.gpus) * size.cpus / count)
    share = memory.share_of(size.memory, size.gpus)
    # A share stays one in the file, since the memory that a kernel reports differs from boot to boot.
    slot_memory = str(memory.each * size.gpus // count) if memory.each else _fraction(share / count)
    title = "A static slot for each GPU" if name == PER_GPU else "The GPU slot"
    gpu_slots = SlotType(title, count, name != PER_GPU, str(slot_cpus), slot_memory)
    cpus_left, memory_left = size.cpus - slot_cpus * count, int(size.memory * (1 - share))
    if cpus_left and memory_left >= _MEMORY_STEP:
        return [gpu_slots, *[_CPU_SLOT] * for_cpu_jobs]
    if name == PER_GPU:
        return [gpu_slots]
    raise _too_small(
        f"The GPU slot would leave {cpus_left} of {size.cpus} CPUs and {memory_left} of {size.memory} MiB for the CPU "
        "slot."
    )


def _check_fit(cpus: Reserve | None, memory: Reserve | None, size: Size) -> None:
    for reserve, total, least, unit in ((cpus, size.cpus, 1, "CPUs"), (memory, size.memory, _MEMORY_STEP, "MiB")):
        each = reserve.for_one(total, size.gpus) if reserve else least
        if reserve and each < least:
            raise _too_small(f"Each of {size.gpus} GPUs would get {each} of {total} {unit}, and needs {least}.")
        if reserve and each * size.gpus > total:
            raise _too_small(f"{size.gpus} GPUs with {each} {unit} each need {each * size.gpus}; the node has {total}.")


def _too_small(message: str) -> Failure:
    remedy = f"Change {_CPUS}, {_MEMORY} or startd_gpu_layout. A share such as 50% fits nodes of any size."
    return Failure(Problem("policy_does_not_fit", message, remedy))


def _fraction(share: Fraction) -> str:
    """Rounded down, and coarse enough to outlast a small change in the node's memory."""
    return f"{share.numerator}/{share.denominator}" if share.denominator < 10**4 else f"{int(share * 1000)}/1000"
