"""The one GPU probe: gathers what the bus, the kernel and the driver say."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Collection
from dataclasses import fields, is_dataclass, replace
from typing import Any

from .._system import process
from . import cuda, isolation, kernel, nvml, pci, pci_ids, problems
from .answer import Answer, Fault
from .diagnosis import diagnose
from .locations import PYNVML_DIR
from .model import Cuda, Device, GpuReport

__all__ = ["PYNVML_DIR", "SUBSETS", "survey"]

SUBSETS = ("cuda", "module", "nvlink", "xid")
_CLEANUP_SECONDS = 0.6


def survey(timeout: float = 30, subsets: Collection[str] = ()) -> GpuReport:
    """Never raises, and returns within `timeout` seconds whatever the driver does."""
    deadline = time.monotonic() + timeout - min(_CLEANUP_SECONDS, timeout / 4)
    try:
        return _survey(deadline, subsets)
    except Exception as error:  # noqa: BLE001
        # For example, no memory to fork. That must not look like a node without GPUs.
        fault = Fault("probe_crashed", f"raised {process.excerpt(repr(error))}")
        return GpuReport("unavailable", devices=pci.scan().gpus, problems=[problems.describe(fault)])


def _survey(deadline: float, subsets: Collection[str]) -> GpuReport:
    bus = pci.scan()
    report = GpuReport(devices=bus.gpus, nvswitches=bus.nvswitches, secure_boot=kernel.secure_boot())
    on_bus = {device.pci_address for device in bus.gpus}
    report.devices += [Device(pci_address=address) for address in kernel.driven_addresses() if address not in on_bus]
    addresses = [device.pci_address for device in report.managed_devices() if device.pci_address]
    if not addresses and not kernel.module_is_loaded():
        _name_from_pci_ids(report.devices)
        return diagnose(report, Answer(), None)

    # These come first, since a driver that hangs leaves no time for them.
    on_disk = kernel.on_disk_version((deadline - time.monotonic()) / 2) if "module" in subsets else None
    if "xid" in subsets:
        _add_xid_errors(report.devices, deadline)

    answer = _ask_driver(addresses, deadline, subsets)
    if answer.fault and not answer.hung and "module" not in subsets:
        on_disk = kernel.on_disk_version(deadline - time.monotonic())
    report.source = answer.source if answer.version or answer.devices else "pci"
    report.driver = replace(
        kernel.loaded_driver(),
        version=answer.version,
        cuda_version=answer.cuda_version,
        on_disk_version=on_disk,
        library_version=answer.version or answer.library_version,  # NVML initializes only at the module's version
    )
    report.devices = _merge(report.devices, answer.devices)
    if not answer.hung:
        report.devices = _merge(report.devices, _remembered(report.devices, deadline))
    _name_from_pci_ids(report.devices)

    cuda_fault = None
    if "cuda" in subsets and report.devices and not answer.hung:
        cuda_fault = cuda.probe(deadline)
        report.cuda = Cuda(cuda_fault is None, cuda_fault.detail if cuda_fault else None)
    return diagnose(report, answer, cuda_fault)


def _ask_driver(addresses: list[str], deadline: float, subsets: Collection[str]) -> Answer:
    stuck = isolation.stuck_probe(deadline)
    if stuck:
        return Answer(fault=Fault("probe_timeout", f"of an earlier run, process {stuck}, is still stuck in the kernel"))
    # NVIDIA's libraries load the module if they can. Only a caller who asked for CUDA has agreed to that.
    if not kernel.module_is_loaded() and "cuda" not in subsets:
        return replace(nvml.library_only(deadline), fault=Fault("driver_not_loaded"))

    answer = nvml.probe(addresses, deadline, nvlink="nvlink" in subsets)
    lacks_pynvml = answer.fault and answer.fault.code in {"probe_unavailable", "nvml_library_missing"}
    program = shutil.which("nvidia-smi", path=os.environ.get("PATH", process.SYSTEM_PATH)) if lacks_pynvml else None
    if program:
        from . import smi  # noqa: PLC0415  (most nodes never need its XML parser)

        answer = replace(smi.probe(program, addresses, deadline), library_version=answer.library_version)
    if answer.fault and not answer.hung and not kernel.module_is_loaded():
        answer.fault = Fault("driver_not_loaded")
    return answer


def _add_xid_errors(devices: list[Device], deadline: float) -> None:
    from . import xid  # noqa: PLC0415

    errors = xid.recent_errors(deadline)
    for device in devices:
        if errors is not None and device.is_managed:
            device.xid_errors = errors.get(device.pci_address or "", [])


def _remembered(devices: list[Device], deadline: float) -> list[Device]:
    """The kernel module can name GPUs that NVML cannot reach."""
    nameless = {device.pci_address for device in devices if not device.uuid}
    addresses = [address for address in kernel.driven_addresses() if address in nameless]

    def recall(emit: isolation.Emit) -> None:
        for address in addresses:
            emit(kernel.remembered_identity(address))

    # Half of the time at most, since a name matters less than what follows.
    return isolation.run(recall, (time.monotonic() + deadline) / 2).messages if addresses else []


def _name_from_pci_ids(devices: list[Device]) -> None:
    names = {pci_id: pci_ids.model(pci_id) for pci_id in {d.pci_id for d in devices if d.pci_id and not d.name}}
    for device in devices:
        device.name = device.name or names.get(device.pci_id or "")


def _merge(known: list[Device], learned: list[Device]) -> list[Device]:
    by_address = {device.pci_address or "": device for device in known}
    for device in learned:
        address = device.pci_address or ""
        by_address[address] = _overlay(by_address.get(address), device)
    return [by_address[address] for address in sorted(by_address)]


def _overlay(old: Any, new: Any) -> Any:
    """The new value wherever it is known."""
    if is_dataclass(old):
        return type(new)(*(_overlay(getattr(old, field.name), getattr(new, field.name)) for field in fields(old)))
    return old if new is None or (new == [] and old) else new
