"""Follows each card through the five gates."""

from __future__ import annotations

from ...module_utils._gpu.gates import ADVERTISED, BUS, DISCOVERED, DRIVER, GATES, TESTED, gates_of, names_of
from ...module_utils._gpu.model import Device
from ...module_utils._health import gpu_record
from ...module_utils._system.errors import Problem
from . import causes
from .evidence import Evidence, uuids
from .model import EXPLAINED, FAULT, LOST, NOTE, OK, UNKNOWN, WARNING, Finding, Gpu
from .severity import severity_of


def absent_gpu(name: str | None) -> Gpu:
    gpu = Gpu(LOST, {**dict.fromkeys(GATES), BUS: False}, BUS, Finding.of(FAULT, causes.off_the_bus(name)))
    gpu.uuid, gpu.pci_address = (name, None) if name and name.startswith("GPU-") else (None, name)
    return gpu


def vanished_gpu(card: gpu_record.Card) -> Gpu:
    outage = card.outage()
    problem = gpu_record.describe(card, outage) if outage else causes.off_the_bus(card.label)
    state = EXPLAINED if outage and outage.by == gpu_record.ADMINISTRATOR else LOST
    gpu = Gpu(state, {**dict.fromkeys(GATES), BUS: False}, BUS, Finding.of(_severity(state, problem), problem))
    return _with_memory(gpu, card)


def _with_memory(gpu: Gpu, card: gpu_record.Card | None) -> Gpu:
    if card is None:
        return gpu
    gpu.pci_address, gpu.uuid = gpu.pci_address or card.pci_address, gpu.uuid or card.uuid
    gpu.serial, gpu.model = gpu.serial or card.serial, gpu.model or card.model
    if card.outages:
        outage = card.outages[0]
        gpu.offline, gpu.offline_by = True, outage.by
        gpu.offline_reason, gpu.offline_since = outage.reason, outage.since
    return gpu


def follow(device: Device, evidence: Evidence) -> Gpu:
    gates = gates_of(device, evidence.gpu, evidence.discovered, evidence.advertised, evidence.tests)
    names = names_of(device)
    state, gate, problem = _verdict(device, gates, evidence)
    jobs = evidence.startd.ad.jobs if evidence.startd.ad else []
    gpu = Gpu(
        state=state,
        gates=gates,
        stopped_at=gate,
        cause=Finding.of(_severity(state, problem), problem) if problem else None,
        pci_address=device.pci_address,
        uuid=device.uuid,
        model=device.name,
        mig_instances=len(device.mig.instances),
        serial=device.serial,
        offline=bool(names & evidence.offline),
        jobs=[f"{job.id or 'claim'} ({job.owner or 'unknown'})" for job in jobs if names & uuids(job.gpus)],
    )
    return _with_memory(gpu, evidence.card(device))


def _severity(state: str, problem: Problem) -> str:
    if state == EXPLAINED:
        return NOTE
    return FAULT if state == LOST or severity_of(problem.code) == FAULT else WARNING


def _verdict(
    device: Device, gates: dict[str, bool | None], evidence: Evidence
) -> tuple[str, str | None, Problem | None]:
    gate = _first_shut(gates)
    if gate is None:
        return OK, None, None
    reason = causes.on_purpose(device, evidence)
    # Offline instances do not excuse their missing siblings.
    wanted = set(device.usable_ids()) - evidence.offline - evidence.excluded
    if reason and reason.code in ("gpu_offline", "gpu_excluded") and not wanted <= (evidence.advertised or set()):
        reason = None
    unhealthy = causes.by_health_check(evidence.card(device))
    if reason is None and unhealthy:
        return LOST, gate, unhealthy
    if reason is None and gate == ADVERTISED and not evidence.startd.running:
        reason = causes.closure(evidence)
    if reason and gate != TESTED:
        return EXPLAINED, gate, reason
    return UNKNOWN if gates[gate] is None else LOST, gate, _cause(gate, device, evidence)


def _first_shut(gates: dict[str, bool | None]) -> str | None:
    """An untested GPU is not held up. Nor is one that the startd offers, whatever discovery would say today."""
    shut = [gate for gate in (BUS, DRIVER, DISCOVERED, ADVERTISED) if not gates[gate]]
    if shut and shut != [DISCOVERED]:
        return shut[0]
    return TESTED if gates[TESTED] is False else None


def _cause(gate: str, device: Device, evidence: Evidence) -> Problem:
    ids = set(device.usable_ids())
    if gate == BUS:
        return causes.off_the_bus(device.pci_address)
    if gate == DRIVER:
        return causes.at_driver(device, evidence)
    if gate == DISCOVERED:
        return causes.at_discovery(evidence)
    return causes.at_startd(ids, evidence) if gate == ADVERTISED else causes.at_selftest(ids, evidence)
