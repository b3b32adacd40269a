"""Finds the variables whose layout is a given set of slots, by building each candidate as the role would."""

from __future__ import annotations

import contextlib
import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils._condor.slot_types import parse_request
from ...module_utils._condor.slots import Resources, Slot, SlotType, build_slots
from ...module_utils._system.errors import Failure
from .._policy.gpus import Offer
from .._policy.layout import GPU_AND_CPU, PARTITIONABLE, PER_GPU, PER_MODEL, Layout, Size, plan_layout

LAYOUT, ADMISSION, GPU_JOBS_ONLY = "startd_gpu_layout", "startd_gpu_admission", "gpu_jobs_only"
_CPUS, _MEMORY = "startd_gpu_reserve_cpus", "startd_gpu_reserve_memory"


@dataclass(frozen=True)
class Match:
    variables: dict[str, Any]
    layout: Layout


def match_layout(slots: Sequence[Slot], node: Resources, models: Mapping[str, str], admission: str) -> Match | None:
    """`models` names the group of each GPU. Rounding may move a MiB of memory for each slot."""
    gpus = sorted(node.gpus or (), key=models.__getitem__)
    counts = dict(Counter(models[gpu] for gpu in dict.fromkeys(gpus)))
    offer = Offer([], counts, sum(counts.values()))
    for variables in _candidates(slots, node, admission):
        settings = {_CPUS: None, _MEMORY: None, ADMISSION: admission, **variables}
        with contextlib.suppress(Failure, ValueError):
            layout = plan_layout(settings, Size(node.cpus, node.memory_mib, len(gpus)), offer)
            built = build_slots(_slot_types(layout, gpus, models), Resources(node.cpus, node.memory_mib, gpus))
            if _are_same(built, slots, models):
                return Match(variables, layout)
    return None


def _candidates(slots: Sequence[Slot], node: Resources, admission: str) -> Iterator[dict[str, Any]]:
    """The plainest first."""
    yield from ({LAYOUT: name} for name in (PARTITIONABLE, PER_MODEL))
    with_gpus = [slot for slot in slots if slot.gpus]
    count = sum(len(slot.gpus) for slot in with_gpus)
    if not count:
        return
    cpus = _spellings(sum(slot.cpus for slot in with_gpus), node.cpus, count, unit=1)
    memory = _spellings(sum(slot.memory_mib for slot in with_gpus), node.memory_mib, count, unit=4)
    # Without a slot for the rest, the node takes GPU jobs only.
    kinds: list[dict[str, Any]] = [{LAYOUT: PER_GPU}, {LAYOUT: PER_GPU, ADMISSION: GPU_JOBS_ONLY}]
    kinds += [{LAYOUT: GPU_AND_CPU}] * (admission != GPU_JOBS_ONLY)
    for kind, its_cpus, its_memory in itertools.product(kinds, cpus, memory):
        # CPUs that follow the memory would fit only by the luck of rounding.
        if its_cpus or not its_memory:
            yield {name: value for name, value in {**kind, _CPUS: its_cpus, _MEMORY: its_memory}.items() if value}


def _spellings(amount: int, total: int, gpus: int, unit: int) -> list[str | None]:
    """None leaves it to the default. An amount that is a multiple of `unit` was probably written as one."""
    each = [str(amount // gpus)]
    shares = [f"{round(100 * amount / max(total, 1), digits):g}%" for digits in (0, 2)]
    return [None, *each, *shares] if amount % (gpus * unit) == 0 else [None, shares[0], *each, shares[1]]


def _slot_types(layout: Layout, gpus: Sequence[str], models: Mapping[str, str]) -> list[SlotType]:
    groups = dict(enumerate(group.model for group in layout.groups))
    return [
        SlotType(
            number,
            kind.count,
            kind.title,
            parse_request(f"cpus = {kind.cpus}\nmemory = {kind.memory}\nGPUs = {kind.gpus}"),
            kind.partitionable,
            fitting=[at for at, gpu in enumerate(gpus) if models[gpu] == groups[number]] if number in groups else None,
        )
        for number, kind in enumerate(layout.types)
    ]


def _are_same(built: Sequence[Slot], slots: Sequence[Slot], models: Mapping[str, str]) -> bool:
    def outlines(some: Sequence[Slot]) -> list[tuple[Any, int]]:
        return sorted(
            (
                (slot.partitionable, slot.backfill, slot.cpus, sorted(map(models.__getitem__, slot.gpus))),
                slot.memory_mib,
            )
            for slot in some
        )

    return len(built) == len(slots) and all(
        kind == other_kind and abs(memory - other_memory) <= len(slots)
        for (kind, memory), (other_kind, other_memory) in zip(outlines(built), outlines(slots))
    )
