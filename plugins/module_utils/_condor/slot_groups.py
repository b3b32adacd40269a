"""Gives each GPU model a slot of its own, in a way that outlasts lost GPUs.

A startd exits unless it can bind a slot's GPUs to ones that meet its constraint. So the constraint is on a label, and
the guard labels as many GPUs as the slot needs: its model's, and then those of the commonest model, whose slot takes
what is left. A share of all GPUs would not do, since the startd gives the fractions of a GPU to no slot.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from .._gpu.model import GpuReport
from .classad import Ad, split_list
from .discovery import DETECTED
from .gpu_ids import attribute_name, resolve

LABEL = "GPUFleetSlot"


@dataclass(frozen=True)
class Group:
    """`count` has a shared GPU once for each job."""

    model: str
    count: int

    def __str__(self) -> str:
        return f"{self.model}={self.count}"


def parse_group(text: str) -> Group:
    """Raises ValueError."""
    model, count = text.split("=")
    return Group(model, int(count))


def group_name(model: str | None, sliced: bool) -> str:
    return attribute_name(model or "unknown") + "_MIG" * sliced


def gpus_of_group(group: Group, number: int) -> str:
    """For a slot type. One GPU that is shared between jobs may be left over from an earlier group."""
    return f"{group.count} : {LABEL} <= {number}"


def labelled(
    inventory: Mapping[str, object], groups: Sequence[Group], hardware: GpuReport, offline: Collection[str]
) -> dict[str, object]:
    """The last slot has no group, and takes the GPUs that are left."""
    ad, models = Ad(inventory), [group.model for group in groups]
    model_of = {
        uuid: group_name(device.name, bool(device.mig.enabled))
        for device in hardware.devices
        for uuid in device.usable_ids()
    }

    def place(gpu_id: str) -> tuple[int, str]:
        model = model_of.get(resolve(gpu_id, hardware, ad) or "")
        return models.index(model) if model in models else len(models), gpu_id

    ids = sorted((gpu_id for gpu_id in split_list(ad.text(DETECTED)) if gpu_id not in offline), key=place)
    numbers = (number for number, group in enumerate(groups, 1) for _gpu in range(group.count))
    labels: dict[str, int] = {}
    for gpu_id, number in zip(ids, itertools.chain(numbers, itertools.repeat(len(groups) + 1))):
        labels.setdefault(gpu_id, number)
    result = dict(inventory)
    for gpu_id, number in labels.items():
        result[attribute_name(gpu_id)] = {**ad.get(attribute_name(gpu_id), {"id": gpu_id}), LABEL: number}
    return result
