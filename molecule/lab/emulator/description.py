"""Reads a node's description and fills in what it leaves out. README.md documents the format."""

from __future__ import annotations

import hashlib
import random
import uuid
from dataclasses import dataclass, field
from typing import Any

from catalog import CARD_FUNCTIONS, MODELS, OTHER_DEVICES, Model

DEFAULT_DRIVER = "550.163.01"
GPU_FAULTS = ("lost", "unknown_error", "lost_after_open", "hang", "crash", "not_initialized", "off_bus")
COMPUTE_FAULTS = ("wrong_result", "bad_memory", "launch_failed", "in_use", "hang", "crash")


@dataclass
class Driver:
    loaded: str | None = DEFAULT_DRIVER
    library: str | None = None
    on_disk: str | None = None
    flavour: str = "proprietary"


@dataclass
class Mig:
    enabled: bool = True
    pending: bool | None = None
    instances: list[str] = field(default_factory=list)


@dataclass
class Gpu:
    model: Model
    uuid: str
    pci_address: str
    minor: int
    mig: Mig
    name: str | None = None
    numa_node: int = 0
    functions: list[str] = field(default_factory=list)
    bound_to: str | None = None
    fault: str | None = None
    compute_fault: str | None = None
    passthrough: bool = False
    held_until: str | None = None
    mig_faults: dict[str, str] = field(default_factory=dict)
    readings: dict[str, int | str | None] = field(default_factory=dict)


@dataclass
class Fault:
    kind: str
    library: str | None = None
    program: str | None = None
    code: int | None = None
    symbol: str | None = None


@dataclass
class Node:
    driver: Driver
    gpus: list[Gpu]
    other_devices: list[str] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)

    def driven_gpus(self) -> list[Gpu]:
        """The GPUs that NVIDIA's kernel module has taken."""
        if not self.driver.loaded:
            return []
        return [gpu for gpu in self.gpus if gpu.bound_to is None and gpu.fault != "off_bus"]


def derive_uuid(*parts: object) -> str:
    return str(uuid.UUID(bytes=hashlib.sha256(repr(parts).encode()).digest()[:16]))


def parse(description: dict[str, Any]) -> Node:
    """Raises TypeError for an unknown key and ValueError for an unknown value."""
    rest = dict(description)
    seed = rest.pop("seed", "")
    entries = [entry for entry in rest.pop("gpus", []) for _copy in range(entry.get("count", 1))]
    minors = list(range(len(entries)))
    if rest.pop("shuffle_minors", False):
        shuffler = random.Random(seed)
        while len(minors) > 1 and minors == sorted(minors):
            shuffler.shuffle(minors)
    driver = rest.pop("driver", {} if entries else None)
    node = Node(
        driver=Driver(loaded=None) if driver is None else Driver(**driver),
        gpus=[_gpu(entry, seed, position, minors[position]) for position, entry in enumerate(entries)],
        faults=[Fault(**fault) for fault in rest.pop("faults", [])],
        **rest,
    )
    _choose("flavour", node.driver.flavour, ("proprietary", "open"))
    for device in node.other_devices:
        _choose("device", device, OTHER_DEVICES)
    if "nvswitch" in node.other_devices and any(gpu.model is MODELS["b200"] for gpu in node.gpus):
        raise ValueError("a b200's NVSwitches are not on the PCI bus; give it an nvlink_bridge")
    for fault in node.faults:
        _choose("fault", fault.kind, ("hang", "crash", "error", "missing_symbol"))
        _choose("library", fault.library, (None, "nvml", "cuda", "jit"))
    return node


def _gpu(entry: dict[str, Any], seed: str, position: int, minor: int) -> Gpu:
    given = {key: value for key, value in entry.items() if key != "count"}
    _choose("model", given.get("model"), MODELS)
    defaults = {
        "uuid": f"GPU-{derive_uuid(seed, position)}",
        "pci_address": f"0000:{0x1A + position:02x}:00.0",
        "minor": minor,
    }
    parsed = {"model": MODELS[given["model"]], "mig": Mig(**given.get("mig", {"enabled": False}))}
    gpu = Gpu(**{**defaults, **given, **parsed})
    _choose("GPU fault", gpu.fault, (None, *GPU_FAULTS))
    _choose("compute fault", gpu.compute_fault, (None, *COMPUTE_FAULTS))
    for function in gpu.functions:
        _choose("function", function, CARD_FUNCTIONS)
    _choose("held_until", gpu.held_until, (None, "reset", "reboot"))
    for profile in (*gpu.mig.instances, *gpu.mig_faults):
        _choose("MIG profile", profile, gpu.model.mig_profiles)
    for kind in gpu.mig_faults.values():
        _choose("MIG fault", kind, ("error", "hang", "crash"))
    return gpu


def _choose(what: str, value: object, choices: Any) -> None:
    if value not in choices:
        raise ValueError(f"unknown {what} {value!r}; choose from {list(choices)}")
