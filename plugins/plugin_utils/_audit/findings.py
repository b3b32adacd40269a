"""What is wrong with a node, or worth knowing, beyond the GPUs that it lost."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...module_utils._gpu.gates import DISCOVERED
from ...module_utils._health import gpu_record
from . import causes
from .evidence import Evidence, some_of, uuids
from .model import EXPLAINED, FAULT, NOTE, OK, WARNING, Finding, Gpu
from .severity import severity_of


def node_findings(evidence: Evidence, gpus: Sequence[Gpu]) -> Iterator[Finding]:
    yield from _reported(evidence, gpus)
    yield from _wrongly_advertised(evidence)
    yield from _offline_list(evidence)
    yield from _pending(evidence)
    yield from _out_of_service(evidence)
    if any(gpu.state == OK and gpu.gates[DISCOVERED] is False for gpu in gpus) and not evidence.disabled:
        cause = causes.at_discovery(evidence)
        message = f"The GPUs are advertised, but a restart of the startd could lose them. {cause.message}"
        yield Finding(WARNING, cause.code, message, cause.remedy)
    closure = causes.closure(evidence)
    if closure:
        yield Finding.of(NOTE, closure)


def _reported(evidence: Evidence, gpus: Sequence[Gpu]) -> Iterator[Finding]:
    """A problem of something that nobody wants to use is only a note."""
    unwanted = {gpu.pci_address for gpu in gpus if gpu.state == EXPLAINED}
    for problem in evidence.gpu.problems:
        yield Finding.of(NOTE if evidence.disabled or problem.device in unwanted else WARNING, problem)
    has_nvidia = bool(evidence.gpu.managed_devices())
    for problem in evidence.startd.problems:
        expected = problem.code == "startd_not_running" and evidence.startd.cordon
        yield Finding.of(severity_of(problem.code) if has_nvidia and not expected else NOTE, problem)


def _wrongly_advertised(evidence: Evidence) -> Iterator[Finding]:
    ad, hardware = evidence.startd.ad, evidence.gpu
    if ad is None or any(problem.code == "probe_unavailable" for problem in hardware.problems):
        return
    if evidence.disabled and ad.advertised:
        yield Finding(WARNING, "disabled_gpus_advertised", "GPUs are turned off, but still advertised.", causes.RESTART)
    # An id that resolves to nothing may be that of another vendor's card.
    foreign = any(not device.is_managed for device in hardware.devices)
    usable = set(hardware.usable_ids())
    unusable = [gpu.id for gpu in ad.advertised if gpu.uuid not in usable and (gpu.uuid or not foreign)]
    if unusable:
        yield Finding(
            FAULT,
            "unusable_gpu_advertised",
            f"The startd offers {some_of(unusable)}, for which the driver has no usable GPU. Jobs that get one fail.",
            "Take them out with gpu_offline until the cause is mended.",
        )


def _offline_list(evidence: Evidence) -> Iterator[Finding]:
    ad, listed = evidence.startd.ad, uuids(evidence.startd.configured_offline)
    ignored = [gpu.id for gpu in ad.advertised if gpu.uuid in listed] if ad else []
    if ignored:
        yield Finding(
            WARNING,
            "offline_ignored",
            f"OFFLINE_MACHINE_RESOURCE_GPUs means {some_of(ignored)}, which the startd still offers.",
            "Spell the ids exactly as here, since the startd compares them as text, and run condor_reconfig.",
        )


def _out_of_service(evidence: Evidence) -> Iterator[Finding]:
    """A card's cause holds one outage, and each of its slices may have its own."""
    for card in evidence.startd.cards:
        for outage in card.outages:
            severity = NOTE if outage.is_meant or evidence.disabled else FAULT
            yield Finding.of(severity, gpu_record.describe(card, outage))
    closure = evidence.startd.health.closure if evidence.startd.health else None
    if closure:
        yield Finding.of(NOTE if evidence.startd.cordon else FAULT, closure)


def _pending(evidence: Evidence) -> Iterator[Finding]:
    startd, driver = evidence.startd, evidence.gpu.driver
    if startd.reboot_required:
        message = "The system's packages ask for a reboot (/run/reboot-required)."
        yield Finding(NOTE, "reboot_required", message, "Reboot when the node's jobs have ended.")
    if startd.ad and startd.ad.version and startd.version and startd.ad.version != startd.version:
        message = f"The startd runs {startd.ad.version}, but HTCondor {startd.version} is installed."
        yield Finding(NOTE, "startd_outdated", message, "Restart the startd when its jobs have ended.")
    if startd.selftest and driver.version and startd.selftest.driver_version != driver.version:
        message = f"The last self-test ran under driver {startd.selftest.driver_version}, so it does not count."
        yield Finding(NOTE, "selftest_outdated", message, "Run the self-test again.")
