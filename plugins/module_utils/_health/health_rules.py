"""Decides which cards the health check takes out, and whether the driver as a whole has failed. Touches nothing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from .._gpu import recovery
from .._gpu.diagnosis import serious_xids
from .._gpu.model import GpuReport, XidError
from .._system.errors import Problem
from .gpu_record import HEALTH_CHECK, REPLACE, Card, Outage

# Faults of the hardware. They tend to come back, so the card stays out until it is repaired or returned.
LASTING = (
    *("gpu_missing", "gpu_lost", "row_remap_failed", "gpu_reboot_required"),
    *("ecc_uncorrectable", "gpu_reset_required", "gpu_fatal_xid", REPLACE),
)
# A busy driver or an administrator at work can cause these, so the card is out only while they last.
PASSING = (
    "gpu_not_visible",
    "gpu_foreign_driver",
    "compute_prohibited",
    "probe_timeout",
    "probe_crashed",
    "probe_unreadable",
    "gpu_recovery_required",
    "site_check_failed",
    "site_check_pending",
)
_SILENT = ("gpu_lost", "gpu_reset_required", "gpu_not_visible", "probe_timeout", "probe_crashed", "probe_unreadable")


def driver_fault(hardware: GpuReport) -> Problem | None:
    """What keeps every GPU from working, or from being checked."""
    faults = [found for found in hardware.problems if found.device is None and found.code != "driver_module_differs"]
    if unanswered := _unanswered_everywhere(hardware):
        return unanswered
    if hardware.cuda.initializes is False and hardware.driver.version and not _cuda_should_work(hardware):
        return None
    return next(iter(faults), None)


def card_fault(card: Card, hardware: GpuReport, now: int) -> Problem | None:
    """`now` is when the look at the hardware began."""
    device = card.device_in(hardware)
    # Without the driver cards have no names, and one that has only changed its address would seem to be gone.
    if device is None:
        return None if driver_fault(hardware) else _missing(card)
    # The kernel module remembers a card that has left the bus, but only the bus knows its PCI id.
    if not device.pci_id and not device.healthy:
        return _missing(card)
    if _unanswered_everywhere(hardware):
        return None
    found = {problem.code: problem for problem in hardware.problems if problem.device == device.pci_address}
    if fatal := sorted(new_xids(card, hardware, now), key=lambda error: error.code):
        codes = ", ".join(str(error.code) for error in fatal)
        actions = ", ".join(sorted({recovery.in_words(str(error.action)) for error in fatal}))
        found["gpu_fatal_xid"] = Problem(
            "gpu_fatal_xid",
            f"The driver logged Xid {codes} for GPU {device.pci_address}. NVIDIA's action: {actions}.",
            "Do that when the jobs have ended, or run gpu_repair.",
        )
    return next((found[code] for code in (*LASTING, *PASSING) if code in found), None)


def new_xids(card: Card, hardware: GpuReport, now: int) -> list[XidError]:
    device = card.device_in(hardware)
    return [error for error in serious_xids(device) if now - error.seconds_ago > card.cleared_at] if device else []


def card_faults(cards: Sequence[Card], hardware: GpuReport, now: int) -> dict[str, Problem]:
    """By UUID. The startd cannot have a card that never told its name."""
    return {card.uuid: fault for card in cards if card.uuid for fault in [card_fault(card, hardware, now)] if fault}


def needs_second_look(cards: Sequence[Card], faults: Mapping[str, Problem]) -> bool:
    lasting = {uuid for uuid, fault in faults.items() if fault.code in LASTING}
    return any(card.uuid in lasting and not _stays_out(card) for card in cards)


def review(cards: Sequence[Card], faults: Mapping[str, Problem], hardware: GpuReport, now: int) -> list[Card]:
    return [_reviewed(card, faults.get(card.uuid or ""), hardware, now) for card in cards]


def _reviewed(card: Card, fault: Problem | None, hardware: GpuReport, now: int) -> Card:
    outage = card.outage()
    if _stays_out(card):
        return card
    if fault is None:
        device = card.device_in(hardware)
        return card.without_outage() if device and device.healthy else card
    if outage and outage.code == fault.code:
        return card
    found = Outage(HEALTH_CHECK, fault.message, now, fault.code)
    return card.with_outage(replace(found, since=outage.since) if outage else found)


def _stays_out(card: Card) -> bool:
    outage = card.outage()
    return outage is not None and (outage.by != HEALTH_CHECK or outage.code in LASTING)


def _cuda_should_work(hardware: GpuReport) -> bool:
    """One lost card can fail CUDA for a process that sees them all, and not for a job that sees only its own."""
    silent = any(found.device and found.code in _SILENT for found in hardware.problems)
    return bool(hardware.usable_ids()) and not silent


def _unanswered_everywhere(hardware: GpuReport) -> Problem | None:
    """That is the driver's fault. Cards that were out for it at the next boot would not return without a restart."""
    cards = {device.pci_address for device in hardware.managed_devices()}
    faults = [found for found in hardware.problems if found.device and found.code.startswith("probe_")]
    return faults[0] if faults and {found.device for found in faults} == cards else None


def _missing(card: Card) -> Problem:
    return Problem(
        "gpu_missing",
        f"GPU {card.pci_address} is not on the PCI bus.",
        "Power-cycle the node when its jobs have ended, and check the card's seating and power.",
    )
