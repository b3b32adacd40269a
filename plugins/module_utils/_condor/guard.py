"""The discovery guard: checks discovery's answer against the hardware, and says what happened."""

from __future__ import annotations

import argparse
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from .._gpu.model import GpuReport
from .._gpu.survey import survey
from .._system.errors import Problem
from .._system.linker import Linker
from . import attributes
from .classad import Ad, split_list
from .discovery import DETECTED, REPORTED_ERROR, Discovery, run_discovery
from .driver_libraries import library_problem
from .exclusion import ids_without_excluded, without_excluded
from .fencing import with_bare_uuids
from .gpu_ids import attribute_name, resolve
from .nvml_inventory import inventory_from_nvml
from .slot_groups import Group, labelled, parse_group

# The values of GPUFleetDiscovery.
OK = "ok"
DEGRADED = "degraded"
UNVERIFIED = "unverified"
FALLBACK = "fallback"
FAILED = "failed"
DISABLED = "disabled"

_COMMON = "Common"
# With these, NVML says nothing about the GPUs, for better or worse.
_BLIND_CODES = ("probe_unavailable", "probe_crashed", "probe_timeout")


@dataclass(frozen=True)
class GuardOptions:
    command: Sequence[str]
    timeout: float
    disabled: bool
    # The PCI addresses of the cards that are out of service.
    offline: Collection[str] = ()
    # The ids that the startd will pass over.
    offline_ids: Collection[str] = ()
    excluded: Collection[str] = ()
    groups: Sequence[Group] = ()


@dataclass(frozen=True)
class Inventory:
    state: str
    gpus: dict[str, object] = field(default_factory=lambda: {DETECTED: 0})
    problem: Problem | None = None

    def ad(self) -> dict[str, object]:
        ad = {**self.gpus, attributes.DISCOVERY: self.state}
        if self.problem:
            ad[attributes.DISCOVERY_CODE] = self.problem.code
            ad[attributes.DISCOVERY_PROBLEM] = " ".join(self.problem.message.split())
            ad[attributes.DISCOVERY_REMEDY] = " ".join(self.problem.remedy.split())
        return ad


def parse_options(arguments: Sequence[str]) -> GuardOptions:
    parser = argparse.ArgumentParser(
        prog="gpufleet-discovery", description="Prints this machine's GPU inventory for HTCondor's startd."
    )
    parser.add_argument("--timeout", type=float, default=120, help="seconds for each look at the GPUs")
    parser.add_argument("--disabled", action="store_true", help="offer no GPUs, on purpose")
    parser.add_argument("--exclude", action="append", default=[], help="a UUID, or a card's PCI address")
    parser.add_argument("--group", action="append", default=[], type=parse_group, help="MODEL=2: label a slot's GPUs")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="condor_gpu_discovery and its arguments")
    parsed = parser.parse_args(arguments)
    if not parsed.disabled and not parsed.command:
        parser.error("name the discovery program, or give --disabled")
    return GuardOptions(parsed.command, parsed.timeout, parsed.disabled, excluded=parsed.exclude, groups=parsed.group)


def take_inventory(options: GuardOptions, hardware: GpuReport | None = None) -> Inventory:
    if options.disabled:
        return Inventory(DISABLED)
    # Discovery goes first: after a boot it is what loads the driver, which the survey never does.
    discovery = run_discovery(options.command, options.timeout)
    hardware = without_excluded(hardware or survey(options.timeout), options.excluded)
    inventory = _inventory(replace(discovery, ids=ids_without_excluded(discovery, options.excluded)), hardware, options)
    return replace(inventory, gpus=arranged(_with_driver(inventory.gpus, hardware), options, hardware))


def _with_driver(gpus: dict[str, object], hardware: GpuReport) -> dict[str, object]:
    """From 25.14 Apptainer gets --nv only for GPUs that have NvidiaDriver. Beside a card in MIG mode, some lack it."""
    if not hardware.driver.version or not any(isinstance(value, Mapping) for value in gpus.values()):
        return gpus
    return {**gpus, _COMMON: {**(Ad(gpus).get(_COMMON) or {}), "NvidiaDriver": hardware.driver.version}}


def arranged(gpus: dict[str, object], options: GuardOptions, hardware: GpuReport) -> dict[str, object]:
    return labelled(gpus, options.groups, hardware, options.offline_ids) if options.groups else gpus


def _inventory(discovery: Discovery, hardware: GpuReport, options: GuardOptions) -> Inventory:
    excused = all_faults_known(hardware, options.offline)
    inventory = Inventory(DEGRADED, problem=hardware.problems[0]) if excused else judge(discovery, hardware)
    if inventory.state != FAILED:
        return inventory
    cause = library_problem(Linker()) or inventory.problem
    if not hardware.usable_ids():
        return Inventory(FAILED, problem=cause)
    cuda = survey(options.timeout, ["cuda"]).cuda
    if not cuda.initializes:
        return Inventory(FAILED, problem=_cuda_problem(cuda.error))
    lost = next((problem for problem in hardware.problems if problem.code == "gpu_lost"), None)
    if lost and REPORTED_ERROR in discovery.ad:
        # Discovery is sound, but gives up on all GPUs when one does not answer.
        return Inventory(DEGRADED, inventory_from_nvml(hardware, options.command), lost)
    return Inventory(FALLBACK, inventory_from_nvml(hardware, options.command), cause)


def all_faults_known(hardware: GpuReport, offline: Collection[str]) -> bool:
    """Whether no GPU is usable only because of cards that are out of service already."""
    cards = {device.pci_address for device in hardware.managed_devices()}
    blamed = {problem.device for problem in hardware.problems}
    return bool(blamed) and not hardware.usable_ids() and cards | blamed <= set(offline)


def judge(discovery: Discovery, hardware: GpuReport) -> Inventory:
    """Accepts discovery's answer if it holds every usable GPU, and drops whatever else it holds."""
    usable = set(hardware.usable_ids())
    fault = next(iter(hardware.problems), None)
    if not usable:
        if discovery.ids and fault and fault.code in _BLIND_CODES:
            return Inventory(UNVERIFIED, _only(discovery, discovery.ids), fault)
        return Inventory(FAILED, problem=fault or _no_gpu_problem())

    uuids = {gpu_id: resolve(gpu_id, hardware, discovery.ad) for gpu_id in discovery.ids}
    missing = usable - set(uuids.values())
    if missing:
        return Inventory(FAILED, problem=discovery_problem(discovery, sorted(missing)))

    gpus = _only(discovery, [gpu_id for gpu_id in discovery.ids if uuids[gpu_id] in usable])
    return Inventory(DEGRADED, gpus, fault) if hardware.status == "degraded" else Inventory(OK, gpus)


def _only(discovery: Discovery, ids: Sequence[str]) -> dict[str, object]:
    dropped = {attribute_name(gpu_id) for gpu_id in split_list(discovery.ad.text(DETECTED)) if gpu_id not in ids}
    kept = {name: value for name, value in discovery.ad.items() if name not in dropped}
    return {**with_bare_uuids(kept), DETECTED: ", ".join(ids)}


def discovery_problem(discovery: Discovery, missing: Sequence[str]) -> Problem:
    said = f" It said: {discovery.said}" if discovery.said else ""
    by_hand = "Run it as the condor user with -diagnostic to see where it stops."
    if discovery.error:
        return Problem(
            "discovery_failed",
            f"condor_gpu_discovery {discovery.error}.{said}",
            f"{by_hand} An HTCondor release that is much older or newer than the driver is the usual cause.",
        )
    return Problem(
        "discovery_incomplete",
        f"condor_gpu_discovery does not list {', '.join(missing)}, which the driver reports as healthy.{said}",
        f"{by_hand} Check that this user can open /dev/nvidia*, and that no -device argument filters the list.",
    )


def _cuda_problem(error: str | None) -> Problem:
    return Problem(
        "cuda_unusable",
        f"NVML sees the GPUs, but CUDA does not initialise: {error}.",
        "Check that libcuda.so.1 is installed at the driver's version, that /dev/nvidia-uvm exists "
        "(`nvidia-modprobe -u -c 0`), and on NVSwitch systems that the fabric manager runs.",
    )


def _no_gpu_problem() -> Problem:
    return Problem(
        "no_gpu",
        "This GPU node has no usable NVIDIA GPU on its PCI bus.",
        "Check the cards and their power. If they were removed on purpose, set startd_gpu_enabled: false.",
    )
