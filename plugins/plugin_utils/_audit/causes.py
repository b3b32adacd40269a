"""Why a GPU did not pass a gate, or was held back on purpose."""

from __future__ import annotations

import re

from ...module_utils._condor import inventory_source
from ...module_utils._condor.discovery import Discovery
from ...module_utils._condor.guard import discovery_problem
from ...module_utils._gpu.diagnosis import WARNINGS
from ...module_utils._gpu.gates import names_of
from ...module_utils._gpu.model import Device
from ...module_utils._health import gpu_record
from ...module_utils._selftest import selftest_record
from ...module_utils._system import paths
from ...module_utils._system.clock import utc
from ...module_utils._system.errors import Problem
from .evidence import Evidence, uuids

RESTART = "Run the site playbook, which restarts the startd when its jobs have ended."
_STARTD_DOWN = ("htcondor_missing", "config_invalid", "not_an_execute_node", "startd_not_running", "startd_silent")
# A GPU can have these and still run jobs, so they are its cause only for want of a better one.
_MINOR = {*WARNINGS, "driver_module_differs"} - {"mig_no_instances"}


def off_the_bus(name: str | None) -> Problem:
    return Problem(
        "gpu_missing",
        f"{f'GPU {name}' if name else 'A GPU that the inventory expects'} is not on the PCI bus.",
        "Power-cycle the node when its jobs have ended, and check the card's seating and power. If it was removed on "
        "purpose, run gpu_online for it, which forgets it, and correct gpufleet_expected_gpus.",
    )


def at_driver(device: Device, evidence: Evidence) -> Problem:
    fitting = [found for found in evidence.gpu.problems if found.device in (device.pci_address, None)]
    fitting.sort(key=lambda found: (found.code in _MINOR, found.device is None))
    unnamed = Problem("gpu_unidentified", "The driver gives no UUID for a GPU.", "Compare with `nvidia-smi -L`.")
    return next(iter(fitting), unnamed)


def at_discovery(evidence: Evidence) -> Problem:
    discovery = evidence.startd.discovery
    if discovery is None:
        return _startd_down(evidence)
    if discovery.command:
        missing = sorted(set(evidence.gpu.usable_ids()) - (evidence.discovered or set()))
        library = None if discovery.error else evidence.problem("libcuda_link_missing", "libraries_login_only")
        problem = discovery_problem(Discovery(error=discovery.error, said=discovery.said or ""), missing)
        if library or discovery.source != inventory_source.COMMAND:
            return library or problem
        message = f"{problem.message} The command is `{' '.join(discovery.command)}` ({discovery.where})."
        return Problem(problem.code, message, problem.remedy)
    ignored = [found for found in evidence.startd.problems if found.code == "setting_ignored"]
    missed = next((found for found in ignored if found.message.startswith(f"{discovery.where}:")), None)
    return (
        missed
        or evidence.problem("command_as_gpu_list", "fixed_gpu_list", "detect_gpus_boolean")
        or Problem(
            "gpus_not_configured",
            "Nothing in HTCondor's configuration looks for GPUs.",
            "Run the site playbook, or add `use feature : GPUs` and restart the idle startd.",
        )
    )


def at_startd(ids: set[str], evidence: Evidence) -> Problem:
    ad = evidence.startd.ad
    if ad is None:
        return _startd_down(evidence)
    known = evidence.problem("startd_no_slots", "not_in_collector", "gpus_not_a_resource", "command_as_gpu_list")
    if known:
        return known
    for slot in ad.broken_slots:
        if ids & uuids(slot.gpus):
            return slot.problem
    if ids <= uuids(ad.detected):
        layout = [found.where for found in evidence.startd.settings if re.fullmatch(r"SLOT_TYPE_\d+", found.knob)]
        return Problem(
            "gpu_in_no_slot",
            "The startd found a GPU that none of its slots has.",
            f"Check that the slot types share out every GPU ({'; '.join(layout)})."
            if layout
            else f"A GPU that was offline when the startd started returns only with a restart. {RESTART}",
        )
    then = f" At that time: {ad.guard.problem.message}" if ad.guard and ad.guard.problem else ""
    return Problem(
        "startd_stale",
        f"Discovery now finds more GPUs, but the startd looks for GPUs only when it starts.{then}",
        RESTART,
    )


def at_selftest(ids: set[str], evidence: Evidence) -> Problem:
    failed = next(test for test in evidence.tests if test.gpu in ids and test.status == selftest_record.FAILED)
    message = f"{failed.gpu} failed the last self-test ({failed.runtime})."
    if failed.problem:
        return Problem(failed.problem.code, f"{message} {failed.problem.message}", failed.problem.remedy)
    return Problem("selftest_failed", message, "Run the self-test again, and read its output.")


def on_purpose(device: Device, evidence: Evidence) -> Problem | None:
    """Why nobody wants this GPU in the pool."""
    if not device.is_managed:
        message = f"The audit checks only NVIDIA GPUs, and this one is from {device.vendor}."
        return Problem("other_vendor", message, "Check it with its vendor's tools.")
    if evidence.disabled and evidence.startd.discovery:
        return Problem(
            "gpus_disabled",
            f"GPUs are turned off on this node ({evidence.startd.discovery.where}).",
            "To offer them, remove that line or startd_gpu_enabled: false, and run the site playbook.",
        )
    if names_of(device) & evidence.excluded or device.pci_address in evidence.excluded:
        message = f"GPU {device.pci_address}, or a slice of it, is excluded from jobs on purpose."
        return Problem(
            "gpu_excluded", message, "To offer it, take it out of startd_gpu_exclude and run the site playbook."
        )
    return _offline_on_purpose(device, evidence)


def _offline_on_purpose(device: Device, evidence: Evidence) -> Problem | None:
    card = evidence.card(device)
    if card and card.outages:
        outage = card.outages[0]
        return gpu_record.describe(card, outage) if outage.is_meant else None
    if names_of(device) & uuids(evidence.startd.configured_offline) & evidence.offline:
        where = [found.where for found in evidence.startd.settings if found.knob == "OFFLINE_MACHINE_RESOURCE_GPUS"]
        # Our files only add to the site's list, but have the last word.
        site = [place for place in where if not place.startswith(str(paths.CONFIG_DIR))]
        return Problem(
            "gpu_offline",
            f"GPU {device.pci_address} is offline ({', '.join(site) or 'in the configuration of the site'}).",
            "To return it, take it out of OFFLINE_MACHINE_RESOURCE_GPUs and reconfigure the startd.",
        )
    if names_of(device) & evidence.offline:
        message = f"GPU {device.pci_address} is no longer listed as offline, but the startd still holds it back."
        return Problem("gpu_offline", message, f"One that was offline when it started needs a restart. {RESTART}")
    return None


def by_health_check(card: gpu_record.Card | None) -> Problem | None:
    """Nobody wanted this, so it explains no GPU."""
    outage = card.outage() if card else None
    return gpu_record.describe(card, outage) if card and outage and not outage.is_meant else None


def closure(evidence: Evidence) -> Problem | None:
    """Why the node takes no new jobs."""
    cordon, ad = evidence.startd.cordon, evidence.startd.ad
    if cordon:
        since = f" since {utc(cordon.since)}" if cordon.since else ""
        message = f"The node is closed to new jobs{since}: {cordon.reason or 'no reason given'}."
        remedy = "The site playbook reopens it when its maintenance is done. An administrator's cordon needs uncordon."
        return Problem("node_closed", message, remedy)
    if ad and ad.drain_reason:
        remedy = "Wait, or cancel the drain. A stop cannot be cancelled: run condor_on once the startd has exited."
        return Problem("node_draining", f"The node is draining: {ad.drain_reason}.", remedy)
    return None


def _startd_down(evidence: Evidence) -> Problem:
    unread = Problem("startd_unread", "HTCondor's state could not be read.", "Run startd_info on the node with -v.")
    return evidence.problem(*_STARTD_DOWN) or unread
