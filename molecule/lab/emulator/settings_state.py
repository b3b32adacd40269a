"""The settings that NVML can change besides MIG, as readings, and how long nvml.h says that each lasts."""

from __future__ import annotations

import json
from pathlib import Path

from description import Gpu, Node

# Readings by UUID: until the driver is unloaded or the GPU is reset, and for good.
_IN_DRIVER = "run/gpu-emulator/settings.json"
_IN_CARD = "var/lib/gpu-emulator/settings.json"
# NVML_GPU_RECOVERY_ACTION_GPU_RESET and NVML_GPU_RECOVERY_ACTION_DRAIN_AND_RESET.
_MET_BY_RESET = (1, 4)


def readings(gpu: Gpu, root: Path) -> dict[str, int]:
    """Those that NVML has changed. A GPU starts in the ECC mode that was pending."""
    kept = _read(root / _IN_CARD).get(gpu.uuid, {})
    started = {"ecc_enabled": kept["ecc_pending"]} if kept else {}
    return {**kept, **started, **_read(root / _IN_DRIVER).get(gpu.uuid, {})}


def set_in_driver(gpu: Gpu, root: Path, **values: int) -> None:
    stored = _read(root / _IN_DRIVER)
    _write(root / _IN_DRIVER, {**stored, gpu.uuid: {**stored.get(gpu.uuid, {}), **values}})


def set_pending_ecc(gpu: Gpu, root: Path, current: int, pending: int) -> None:
    set_in_driver(gpu, root, ecc_enabled=current)
    _write(root / _IN_CARD, {**_read(root / _IN_CARD), gpu.uuid: {"ecc_pending": pending}})


def reset(gpu: Gpu, root: Path) -> None:
    """A reset also clears the counters since the driver's start, and the request for it. That for a reboot stays."""
    cleared = {name: 0 for name in ("ecc_corrected", "ecc_uncorrected", "remapped_pending") if gpu.readings.get(name)}
    cleared.update({"recovery_action": 0} if gpu.readings.get("recovery_action") in _MET_BY_RESET else {})
    others = {uuid: live for uuid, live in _read(root / _IN_DRIVER).items() if uuid != gpu.uuid}
    _write(root / _IN_DRIVER, {**others, gpu.uuid: cleared} if cleared else others)


def forget_the_past(node: Node, root: Path) -> None:
    driven = {gpu.uuid for gpu in node.driven_gpus()}
    _write(root / _IN_DRIVER, {uuid: live for uuid, live in _read(root / _IN_DRIVER).items() if uuid in driven})


def _read(path: Path) -> dict[str, dict[str, int]]:
    return dict(json.loads(path.read_text())) if path.exists() else {}


def _write(path: Path, content: dict[str, dict[str, int]]) -> None:
    if content:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(content))
    else:
        path.unlink(missing_ok=True)
