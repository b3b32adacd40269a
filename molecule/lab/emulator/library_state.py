"""Flattens a node into the "key=value" lines that the C libraries read."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

import mig_state
import settings_state
from catalog import AMPERE, CUDA_OF_BRANCH, HOPPER, RANGES
from description import DEFAULT_DRIVER, Gpu, Node, derive_uuid

_GPU_IS_LOST, _UNKNOWN_ERROR = 15, 999
_MULTIPROCESSORS_PER_SLICE = 14
_FIRST_WITH_RECOVERY_ACTION = 565


def render(node: Node, states: Mapping[str, mig_state.State], root: Path) -> bytes:
    version = node.driver.loaded or node.driver.on_disk or DEFAULT_DRIVER
    branch = int((node.driver.library or version).split(".")[0])
    cuda = max((level for first, level in CUDA_OF_BRANCH.items() if first <= branch), default=10020)
    driver = {"loaded": node.driver.loaded, "library": node.driver.library, "default_library": version, "cuda": cuda}

    lines = _lines("driver", driver)
    scripts = {name: Path(__file__).resolve().with_name(f"{name}_control.py") for name in ("mig", "settings")}
    lines += _lines("control", {"python": sys.executable, **scripts, "root": root})
    for position, fault in enumerate(node.faults):
        lines += _lines(f"fault{position}", vars(fault))
    initialized = [gpu for gpu in node.driven_gpus() if gpu.fault != "not_initialized"]
    for position, gpu in enumerate(sorted(initialized, key=lambda gpu: gpu.pci_address)):
        values = {**_identity(gpu), **readings(gpu, root)}
        if values["recovery_action"] is None and branch >= _FIRST_WITH_RECOVERY_ACTION:
            values["recovery_action"] = 0
        lines += _lines(f"gpu{position}", values)
        lines += _lines(f"gpu{position}", {"device_file": root / f"dev/nvidia{gpu.minor}"})
        if gpu.model.mig_profiles:
            lines += _lines(f"gpu{position}", _mig(gpu, states[gpu.uuid]))
            for index, device in enumerate(_mig_devices(gpu, states[gpu.uuid])):
                lines += _lines(f"gpu{position}.mig{index}", device)
    # A lone surrogate in the description stands for a byte that is not UTF-8.
    return "".join(lines).encode(errors="surrogateescape")


def _lines(prefix: str, values: Mapping[str, object]) -> list[str]:
    return [
        f"{prefix}.{key}={int(value) if isinstance(value, bool) else value}\n"
        for key, value in values.items()
        if value is not None
    ]


def _identity(gpu: Gpu) -> dict[str, object]:
    return {
        "uuid": gpu.uuid,
        "name": gpu.name or gpu.model.name,
        "minor": gpu.minor,
        "pci_address": gpu.pci_address,
        "pci_device_id": gpu.model.pci_device_id,
        "multiprocessors": gpu.model.multiprocessors,
        "cuda_memory_mib": gpu.model.memory_mib * 99 // 100,  # CUDA leaves out what the driver reserves
        "virtualization": int(gpu.passthrough),
        "fault": gpu.fault,
        "compute_fault": gpu.compute_fault,
        "handle_error": {"lost": _GPU_IS_LOST, "unknown_error": _UNKNOWN_ERROR}.get(gpu.fault or ""),
        "query_error": _GPU_IS_LOST if gpu.fault == "lost_after_open" else None,
    }


def readings(gpu: Gpu, root: Path) -> dict[str, object]:
    """None is a query that the card does not support."""
    model, ranges = gpu.model, RANGES[gpu.model.pci_device_id]
    ecc = None if model.consumer else 0
    retired = ecc if model.architecture < AMPERE else None
    remapped = ecc if model.architecture >= AMPERE else None
    has_fabric = bool(model.nvlinks) and model.architecture >= HOPPER
    defaults = {
        "serial": None if model.consumer else f"{int(gpu.uuid[4:12], 16):013d}",
        "vbios": model.vbios,
        "architecture": model.architecture,
        "capability_major": model.capability[0],
        "capability_minor": model.capability[1],
        "memory_mib": model.memory_mib,
        "clock_mhz": model.clock_mhz,
        "temperature_c": 31,
        "utilization_percent": 0,
        "fan_percent": 30 if model.consumer else None,
        "power_mw": model.power_limit_w * 150,
        **dict.fromkeys(("power_limit_mw", "power_default_mw"), model.power_limit_w * 1000),
        "power_min_mw": ranges.min_power_w * 1000,
        "power_max_mw": ranges.max_power_w * 1000,
        "min_clock_mhz": ranges.min_clock_mhz,
        "memory_clock_mhz": ranges.memory_clock_mhz,
        "setter_error": None,
        "persistence_mode": 1,
        "compute_mode": 0,
        **dict.fromkeys(("pcie_generation", "pcie_max_generation"), model.pcie_generation),
        **dict.fromkeys(("pcie_width", "pcie_max_width"), 16),
        "ecc_enabled": None if model.consumer else 1,
        **dict.fromkeys(("ecc_corrected", "ecc_corrected_lifetime"), ecc),
        **dict.fromkeys(("ecc_uncorrected", "ecc_uncorrected_lifetime"), ecc),
        **dict.fromkeys(("retired_single_bit", "retired_double_bit", "retired_pending"), retired),
        **dict.fromkeys(("remapped_correctable", "remapped_uncorrectable"), remapped),
        **dict.fromkeys(("remapped_pending", "remapped_failed"), remapped),
        **dict.fromkeys(("nvlinks", "nvlinks_active"), model.nvlinks or None),
        "fabric_state": 3 if has_fabric else 0,
        "fabric_status": 0,
        "process": None,
        "recovery_action": None,
    }
    unknown = gpu.readings.keys() - defaults.keys()
    if unknown:
        raise ValueError(f"unknown readings {sorted(unknown)}; choose from {list(defaults)}")
    described = {**defaults, **gpu.readings}
    return {**described, "ecc_pending": described["ecc_enabled"], **settings_state.readings(gpu, root)}


def _mig(gpu: Gpu, state: mig_state.State) -> dict[str, object]:
    """Profiles and GPU instances take one line each, which nvml_mig.c scans."""
    values: dict[str, object] = {"mig_enabled": state.enabled, "mig_pending": state.pending}
    values.update({f"mig_fault.{name}": kind for name, kind in gpu.mig_faults.items()})
    for name, profile in gpu.model.mig_profiles.items():
        amounts = f"{profile.slices} {profile.count} {profile.slices * _MULTIPROCESSORS_PER_SLICE} {profile.memory_mib}"
        starts = "".join(map(str, profile.starts))
        values[f"profile{profile.index}"] = f"{profile.id} {amounts} {profile.size} {starts} MIG {name}"
    for instance in state.instances:
        profile, key = gpu.model.mig_profiles[instance.profile], f"instance{instance.number(gpu.model)}"
        values[key] = f"{profile.id} {instance.start} {profile.size}"
        values.update({f"{key}.compute{compute_id}": slices for compute_id, slices in instance.compute})
    return values


def _mig_devices(gpu: Gpu, state: mig_state.State) -> Iterator[dict[str, object]]:
    for instance in state.instances:
        profile, number = gpu.model.mig_profiles[instance.profile], instance.number(gpu.model)
        for compute_id, slices in instance.compute:
            share = "" if slices == profile.slices else f"{slices}c."
            yield {
                "uuid": f"MIG-{derive_uuid(gpu.uuid, number, compute_id)}",
                "name": f"{gpu.name or gpu.model.name} MIG {share}{instance.profile}",
                "slices": slices,
                "multiprocessors": slices * _MULTIPROCESSORS_PER_SLICE,
                **dict.fromkeys(("memory_mib", "cuda_memory_mib"), profile.memory_mib),
                "gpu_instance": number,
                "compute_instance": compute_id,
            }
