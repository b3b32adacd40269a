"""Finds the GPU that an administrator means, however it is spelt."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from .._condor.gpu_ids import abbreviates
from .._gpu import text
from .._gpu.model import GpuReport
from .._system.errors import Failure, Problem
from .._system.process import excerpt
from .gpu_record import Card

# The kernel log writes PCI:0000:1a:00, and lspci 1a:00.0.
_ADDRESS = re.compile(r"(?:pci:)?(?:([0-9a-f]{4,8}):)?([0-9a-f]{2}:[0-9a-f]{2})(?:\.0)?")


class Gpu(NamedTuple):
    """A card, or one of its MIG slices."""

    card: Card
    instance: str | None = None

    @property
    def label(self) -> str:
        return f"{self.instance}, a slice of {self.card.label}" if self.instance else self.card.label


def find_gpu(name: str, cards: Sequence[Card], hardware: GpuReport) -> Gpu:
    """Raises Failure, with a list to choose from, unless exactly one fits."""
    everything = [gpu for card in cards for gpu in _gpus_of(card)]
    fitting = [gpu for gpu in everything if _fits(name.strip().lower(), gpu, hardware)]
    if len(fitting) == 1:
        return fitting[0]
    listing = "; ".join(gpu.label for gpu in fitting or everything) or "none"
    if fitting:
        message = f"{excerpt(name)!r} fits several GPUs: {listing}."
        raise Failure(Problem("gpu_ambiguous", message, "Give the whole UUID."))
    raise Failure(
        Problem(
            "gpu_unknown",
            f"{excerpt(name)!r} names no GPU of this node. Its GPUs: {listing}.",
            "Give a UUID or its start, a PCI address or a serial number, and limit the run to the node that has it.",
        )
    )


def is_id(name: str) -> bool:
    """Whether it looks like a UUID or a PCI address, and so like no model."""
    name = name.strip().lower()
    return bool(_ADDRESS.fullmatch(name) or re.match(r"gpu-|mig-|[0-9a-f]{8}(-|$)", name))


def _gpus_of(card: Card) -> list[Gpu]:
    """With the slices that are gone but still out of service."""
    instances = dict.fromkeys([None, *card.instances, *(outage.instance for outage in card.outages)])
    return [Gpu(card, instance) for instance in instances]


def _fits(name: str, gpu: Gpu, hardware: GpuReport) -> bool:
    if gpu.instance:
        return abbreviates(name, gpu.instance)
    card, address = gpu.card, _ADDRESS.fullmatch(name)
    if address:
        return card.pci_address == text.pci_address(f"{address[1] or '0000'}:{address[2]}.0")
    names = [card.serial.lower()] if card.serial else []
    device = card.device_in(hardware)
    if device and device.index is not None:
        names += [str(device.index), f"cuda{device.index}"]
    if device and device.minor is not None:
        names += [f"/dev/nvidia{device.minor}"]
    return name in names or (card.uuid is not None and abbreviates(name, card.uuid))
