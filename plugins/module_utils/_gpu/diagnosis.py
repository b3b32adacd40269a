"""Judges what was observed: each GPU's health, the problems, and the node's status."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from .._system.errors import Problem
from . import problems, recovery
from .answer import Answer, Fault
from .model import NVIDIA, Device, Driver, GpuReport, XidError

# A GPU with one of these still runs jobs, or could.
WARNINGS = {"memory_repair_pending", "mig_no_instances", "fabric_not_ready", "xid_hardware_error"}
WARNINGS |= {"ecc_contained", "ecc_many_corrected", "gpu_hot", "nvlink_down", "pcie_link_narrow"}
# Where the versions differ, that says more than these.
_VAGUE = {"driver_not_loaded", "driver_error", "probe_unavailable"}
# The chips that confine an uncorrectable error to one application, by compute capability. If that fails, they say so.
_CONTAINING = ("8.0", "9.0", "10.0", "10.3")
_HOT_CELSIUS, _MANY_CORRECTED = 92, 10_000
_DAY = 24 * 3600


def diagnose(observed: GpuReport, answer: Answer, cuda_fault: Fault | None) -> GpuReport:
    driver = replace(observed.driver, reboot_pending=_reboot_pending(observed.driver))
    found = list(_node_problems(driver, answer.fault, observed.secure_boot))
    if cuda_fault and not answer.fault:
        found.append(problems.describe(cuda_fault))

    answered = {device.pci_address for device in answer.devices}
    devices = []
    for device in observed.devices:
        faults = [*_gpu_faults(device, answer), *_warning_signs(device, observed)] if device.is_managed else []
        found += [problems.describe(fault, device.pci_address) for fault in faults]
        broken = any(fault.code not in WARNINGS for fault in faults)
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
    yield from _recovery_faults(device.recovery_action)
    yield from _memory_faults(device)
    yield from _mode_faults(device)

    if serious := sorted({error.code for error in serious_xids(device) if error.seconds_ago < _DAY}):
        yield Fault("xid_hardware_error", f"Xid {', '.join(map(str, serious))}")


def serious_xids(device: Device) -> list[XidError]:
    """The driver's own answer beats what it has logged of its recovery action."""
    errors = [error for error in device.xid_errors or [] if error.action]
    return [error for error in errors if error.code != recovery.ACTION_CHANGED or device.recovery_action is None]


def _recovery_faults(action: str | None) -> Iterator[Fault]:
    if action and action != recovery.NONE:
        code = "gpu_reset_required" if action in recovery.RESETS else "gpu_recovery_required"
        detail = f"its recovery action is {recovery.in_words(action)}"
        yield Fault("gpu_reboot_required" if action in recovery.REBOOTS else code, detail)


def _warning_signs(device: Device, node: GpuReport) -> Iterator[Fault]:
    """An idle card lowers its link's speed, so that is none."""
    if device.pcie.width and device.pcie.max_width and device.pcie.width < device.pcie.max_width:
        yield Fault("pcie_link_narrow", f"x{device.pcie.width} of x{device.pcie.max_width}")
    # A PCIe card has idle links unless it was sold with a bridge. MIG turns them off.
    is_wired = node.nvswitches or device.fabric_state or "SXM" in (device.name or "")
    peers = [other for other in node.devices if other.name == device.name and not other.mig.enabled]
    if device.nvlink.links and not device.nvlink.active and is_wired and len(peers) > 1 and device in peers:
        yield Fault("nvlink_down", f"0 of {device.nvlink.links}")
    if (device.temperature_c or 0) >= _HOT_CELSIUS:
        yield Fault("gpu_hot", f"{device.temperature_c} degrees Celsius")
    if (device.ecc.corrected or 0) >= _MANY_CORRECTED:
        yield Fault("ecc_many_corrected", f"{device.ecc.corrected} since the driver loaded")


def _memory_faults(device: Device) -> Iterator[Fault]:
    if device.ecc.uncorrected:
        code = "ecc_contained" if device.compute_capability in _CONTAINING else "ecc_uncorrectable"
        yield Fault(code, f"{device.ecc.uncorrected} since the driver loaded")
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
