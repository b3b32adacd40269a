"""An inventory in the shape of condor_gpu_discovery's, for when that program fails."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .._gpu.model import Device, GpuReport
from .discovery import DETECTED, sharing
from .gpu_ids import attribute_name


def inventory_from_nvml(hardware: GpuReport, arguments: Sequence[str] = ()) -> dict[str, object]:
    """Holds the properties that require_gpus and the gpus_minimum_* submit commands match on.

    Of discovery's `arguments`, only those that share GPUs count.
    """
    jobs, divides = sharing(arguments)

    def memory(mib: int | None) -> dict[str, object]:
        return {"GlobalMemoryMb": mib // jobs if mib and divides else mib}

    properties: dict[str, dict[str, object]] = {}
    for device in hardware.devices:
        if device.uuid:
            properties[device.uuid] = {**_shared(device), **memory(device.memory_mib)}
        for instance in device.mig.instances:
            properties[instance.uuid or ""] = {**_shared(device), **memory(instance.memory_mib)}

    usable = hardware.usable_ids()
    inventory: dict[str, object] = {
        DETECTED: ", ".join(usable * jobs),
        "Common": _cuda_level(hardware.driver.cuda_version),
    }
    for uuid in usable:
        # The starter puts "GPU-" back in front. With it already there, a job is locked out of its own GPU.
        inventory[attribute_name(uuid)] = {"id": uuid, "DeviceUuid": uuid.removeprefix("GPU-"), **properties[uuid]}
    return inventory


def _shared(device: Device) -> dict[str, object]:
    return {
        "DeviceName": re.sub(r'[\\"\0\r\n]', " ", device.name) if device.name else None,
        "DevicePciBusId": device.pci_address.upper() if device.pci_address else None,
        "Capability": float(device.compute_capability) if device.compute_capability else None,
    }


def _cuda_level(cuda_version: str | None) -> dict[str, object] | None:
    found = re.fullmatch(r"(\d+)\.(\d+)", cuda_version or "")
    if not found:
        return None
    major, minor = int(found[1]), int(found[2])
    return {"DriverVersion": float(f"{major}.{minor}"), "MaxSupportedVersion": major * 1000 + minor * 10}
