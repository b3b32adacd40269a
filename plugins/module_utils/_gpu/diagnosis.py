"""Judges what was observed: each GPU's health, the problems, and the node's status."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from .._system.errors import Problem
from . import problems
from .answer import Answer, Fault
from .model import NVIDIA, Device, Driver, GpuReport

# A GPU with one of these still runs jobs, or could.
_WARNINGS = {"memory_repair_pending", "mig_no_instances", "fabric_not_ready", "xid_hardware_error"}
# Where the versions differ, that says more than these.
_VAGUE = {"driver_not_loaded", "driver_error", "probe_unavailable"}
# Double-bit ECC, firmware halt, failed remapping, NVLink, off the bus, uncontained ECC, GSP (two), unrecovered ECC.
HARDWARE_XIDS = {48, 62, 64, 74, 79, 95, 119, 120, 140}
_DAY = 24 * 3600


def diagnose(observed: GpuReport, answer: Answer, cuda_fault: Fault | None) -> GpuReport:
    driver = replace(observed.driver, reboot_pending=_reboot_pending(observed.driver))
    found = list(_node_problems(driver, answer.fault, observed.secure_boot))
    if cuda_fault and not answer.fault:
        found.append(problems.describe(cuda_fault))

    answered = {device.pci_address for device in answer.devices}
    devices = []
    for device in observed.devices:
        faults = list(_gpu_faults(device, answer)) if device.is_managed else []
        found += [problems.describe(fault, device.pci_address) for fault in faults]
        broken = any(fault.code not in _WARNINGS for fault in faults)
        devices.append(replace(device, healthy=not broken if broken or device.pci_address in answered else None))

    report = replace(observed, driver=driver, devices=devices, problems=found)
    return replace(report, status=status_of(report))


def status_of(report: GpuReport) -> str:
    if not report.problems and not report.managed_devices():
        return "none"
    if not report.usable_ids() or report.cuda.initializes is False:
        return "unavailable"
    return "degraded" if report.problems else "ok"


def _versions_differ(driver: Driver) -> bool:
    return len({driver.loaded_version, driver.library_version} - {None}) == 2


def _reboot_pending(driver: Driver) -> bool | None:
    if not driver.loaded_version or not driver.library_version:
        return None
    if driver.loaded_version == driver.library_version:
        return False
    return driver.on_disk_version == driver.library_version if driver.on_disk_version else None


def _node_problems(driver: Driver, fault: Fault | None, secure_boot: bool | None) -> Iterator[Problem]:
    if fault is None:
        if driver.version and driver.on_disk_version not in {None, driver.version}:
            yield problems.describe(Fault("driver_module_differs", problems.versions(driver)))
    elif fault.code == "driver_mismatch" or (fault.code in _VAGUE and _versions_differ(driver)):
        yield problems.mismatch(driver)
    elif fault.code != "driver_not_loaded":
        yield problems.describe(fault)
    elif driver.loaded_version:  # NVML says the same when it cannot open /dev/nvidiactl
        yield problems.describe(Fault("driver_error", "the module is loaded, but NVML cannot reach it"))
    else:
        yield problems.not_loaded(driver, secure_boot)


def _gpu_faults(device: Device, answer: Answer) -> Iterator[Fault]:
    address = device.pci_address or ""
    if device.kernel_driver not in {None, NVIDIA}:
        yield Fault("gpu_foreign_driver", device.kernel_driver or "")
    elif address in answer.gpu_faults:
        yield answer.gpu_faults[address]
    elif not answer.fault and answer.unanswered([address]):
        yield Fault("gpu_not_visible")
    yield from _memory_faults(device)
    yield from _mode_faults(device)

    codes = [error.code for error in device.xid_errors or [] if error.seconds_ago < _DAY]
    if serious := sorted(HARDWARE_XIDS.intersection(codes)):
        yield Fault("xid_hardware_error", f"Xid {', '.join(map(str, serious))}")


def _memory_faults(device: Device) -> Iterator[Fault]:
    if device.ecc.uncorrected:
        yield Fault("ecc_uncorrectable", f"{device.ecc.uncorrected} since the driver loaded")
    if device.remapped_rows.failed:
        yield Fault("row_remap_failed")
    if device.remapped_rows.pending or device.retired_pages.pending:
        yield Fault("memory_repair_pending")


def _mode_faults(device: Device) -> Iterator[Fault]:
    if device.compute_mode == "prohibited":
        yield Fault("compute_prohibited")
    if device.mig.change_pending:
        yield Fault("mig_change_pending")
    elif device.mig.enabled and not any(instance.uuid for instance in device.mig.instances):
        yield Fault("mig_no_instances")
    if device.fabric_state not in {None, "completed"}:
        yield Fault("fabric_not_ready", f"its state is {device.fabric_state}")
