"""Compares what the startd advertises after a change with what the change was meant to give."""

from __future__ import annotations

from .._condor import attributes, guard, runtimes
from .._condor.startd import Startd
from .._gpu.model import GpuReport
from .._system.errors import Problem
from . import cost
from .assessment import Assessment
from .state import Closure
from .target import Target


def after_reconfig(target: Target, startd: Startd) -> list[Problem]:
    if startd.machine.get(attributes.CONFIGURED_WITH) != target.stamp:
        return [_ignored("The startd does not show the new settings.")]
    return runtimes.detection_problems(target.attributes, startd.machine) or [
        Problem(
            "attribute_differs",
            f"The machine ad has {name} = {startd.machine.get(name)!r} instead of {value!r}.",
            "HTCondor or a startd cron job sets that attribute itself. Choose another name in startd_gpu_attributes.",
        )
        for name, value in target.attributes_missing_from(startd.machine).items()
    ]


def lost_gpus(closure: Closure, hardware: GpuReport) -> list[Problem]:
    """What is expected of the startd shrinks with the healthy GPUs, so a change that breaks one would pass."""
    lost = sorted(set(closure.healthy_before) - set(healthy_addresses(hardware)))
    if not lost:
        return []
    message = f"The GPU at {', '.join(lost)} worked before the change, and does not now."
    causes = [problem for problem in hardware.problems if problem.device in (None, *lost)]
    return [Problem("gpus_lost_by_change", message, "Look for NVRM lines in the kernel's log."), *causes]


def healthy_addresses(hardware: GpuReport) -> list[str]:
    return [device.pci_address for device in hardware.devices if device.usable_ids() and device.pci_address]


def after_restart(before: Assessment, startd: Startd) -> list[Problem]:
    target, ad = before.target, startd.machine
    advertised, expected = cost.advertised_gpus(startd, target), target.expected_gpus
    if not target.guard:
        # The site's own inventory may leave GPUs out on purpose. It must not lose any that it had.
        expected &= set(before.state.closure.served if before.state.closure else ())
        advertised &= expected
    elif ad.get(attributes.DISCOVERY) == guard.FAILED or (
        ad.get(attributes.DISCOVERY) == guard.FALLBACK and before.serves_gpus
    ):
        names = (attributes.DISCOVERY_CODE, attributes.DISCOVERY_PROBLEM, attributes.DISCOVERY_REMEDY)
        code, message, remedy = (str(ad.get(name)) for name in names)
        return [Problem(code, message, remedy)]
    elif ad.get(attributes.STARTED_WITH) != target.config.startup_fingerprint():
        return [
            _ignored("The startd did not get its list of GPUs from gpufleet-discovery, although it is configured to.")
        ]
    if advertised != expected:
        layout = ", ".join(f"{found.name} ({found.where})" for found in target.config.from_files(r"SLOT_TYPE_\d+"))
        return [
            Problem(
                "gpus_differ",
                f"After the restart the machine ad {cost.describe_difference(advertised, expected)}.",
                f"Check that the slots share out every GPU: {layout}." if layout else "Read the startd's log.",
            ),
            *startd.slot_problems,
        ]
    # Every later run would restart the node for these again.
    unmended = [slot.problem for slot in startd.broken_slots if slot.restart_may_mend]
    return unmended or (after_reconfig(target, startd) if target.files else [])


def _ignored(message: str) -> Problem:
    return Problem(
        "config_ignored",
        message,
        "Look for _CONDOR_* or CONDOR_CONFIG in `systemctl cat condor` and its environment files, and for settings "
        "made with condor_config_val -rset. They beat all files.",
    )
