"""GPUs that are left to a display or a service: cards by UUID or PCI address, and MIG slices by UUID."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from .._gpu import text
from .._gpu.diagnosis import status_of
from .._gpu.model import GpuReport
from .discovery import Discovery
from .gpu_ids import device_properties, known_uuids


def without_excluded(hardware: GpuReport, excluded: Collection[str]) -> GpuReport:
    devices = [
        replace(
            device, mig=replace(device.mig, instances=[one for one in device.mig.instances if one.uuid not in excluded])
        )
        for device in hardware.devices
        if device.pci_address not in excluded and device.uuid not in excluded
    ]
    gone = {device.pci_address for device in hardware.devices} - {device.pci_address for device in devices}
    rest = replace(hardware, devices=devices, problems=[one for one in hardware.problems if one.device not in gone])
    return replace(rest, status=status_of(rest)) if gone else rest


def excluded_uuids(hardware: GpuReport, excluded: Collection[str]) -> set[str]:
    return set(known_uuids(hardware)) - set(known_uuids(without_excluded(hardware, excluded)))


def ids_without_excluded(discovery: Discovery, excluded: Collection[str]) -> list[str]:
    """Goes by discovery's own word, for when NVML cannot be asked."""
    return [
        gpu_id
        for gpu_id in discovery.ids
        for address in [text.pci_address(device_properties(gpu_id, discovery.ad).text("DevicePciBusId") or "")]
        if gpu_id not in excluded and address not in excluded
    ]
