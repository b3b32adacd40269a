"""Decides which repair a fault calls for, and whether the card's neighbours would notice it. Touches nothing."""

from __future__ import annotations

from .._gpu import recovery
from .._gpu.model import Device, GpuReport
from .._health import life
from .._health.gpu_record import Card
from .._health.health_rules import new_xids
from .._health.life import Life

# The cheapest first.
RESET, RELOAD, REBOOT = STEPS = ("reset", "reload", "reboot")
# A card that fails again within this time after two repairs is not repaired again.
SOON, MOST_REPAIRS = 30 * 24 * 3600, 2

_BY_CODE = {
    **dict.fromkeys(("gpu_missing", "gpu_lost", "gpu_reboot_required"), REBOOT),
    **dict.fromkeys(("gpu_reset_required", "ecc_uncorrectable", "gpu_fatal_xid", "burn_in_failed"), RESET),
    **dict.fromkeys(("selftest_wrong_result", "selftest_kernel_failed", "selftest_timeout"), RESET),
}
_RESET_ALONE_WITH_NVLINK = ("ampere", "ada", "hopper", "blackwell")


def first_step(code: str | None, card: Card, hardware: GpuReport, now: int) -> str | None:
    """None where no repair helps."""
    asked = {error.action for error in new_xids(card, hardware, now)} if code == "gpu_fatal_xid" else set()
    if recovery.INSPECT in asked:
        return None
    return REBOOT if asked & set(recovery.REBOOTS) else _BY_CODE.get(code or "")


def dearer(one: str | None, other: str | None) -> str | None:
    return max(filter(None, (one, other)), key=STEPS.index, default=None)


def after_refusal(step: str) -> str:
    return STEPS[STEPS.index(step) + 1]


def is_worn_out(history: Life, now: float) -> bool:
    return sum(event.kind == life.REPAIR and now - event.at < SOON for event in history.events) >= MOST_REPAIRS


def spares_neighbours(device: Device, hardware: GpuReport, has_fabric_manager: bool) -> bool:
    """Whether a reset of this card alone is safe, as the manual of nvidia-smi has it."""
    has_switches = bool(hardware.nvswitches)
    # Only pynvml tells of NVLinks, and only of a card that answers.
    is_known = hardware.source == "pynvml" and device.index is not None
    if is_known and not device.nvlink.active and not has_switches and not device.fabric_state:
        return True
    if device.architecture not in _RESET_ALONE_WITH_NVLINK or device.recovery_action == recovery.DRAIN_AND_RESET:
        return False
    return device.architecture != "ampere" or not has_switches or has_fabric_manager
