"""Judges one host from its startd_info result, or from the lack of one."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...module_utils._gpu.model import Device
from ...module_utils._policy_trial.admission import is_accepted
from ...module_utils._system.errors import Problem
from . import causes, gates
from .adoption import suggest
from .evidence import Evidence
from .expectation import VARIABLE, Expectation
from .findings import node_findings
from .loading import clean, load
from .model import EXPLAINED, FAULT, NO_GPU, NOTE, OK, SEVERITIES, UNREACHABLE, WARNING, Event, Finding, Gpu, Node


def judge_node(
    host: str,
    result: Mapping[str, Any],
    expected: Expectation | None = None,
    bad_variables: Iterable[Problem] = (),
    accept: Collection[str] = (),
) -> Node:
    """Whatever the result holds, the host gets an entry."""
    extra = [Finding.of(WARNING, problem) for problem in bad_variables]
    count = expected.count if expected else None
    if result.get("unreachable") or result.get("failed"):
        return Node(host, UNREACHABLE, count, findings=[_no_answer(result), *extra])
    try:
        evidence = load(Evidence, result)
    except ValueError as error:
        remedy = "Run startd_info on the node with -v. If its result looks sound, report this as a bug."
        garbled = Finding(FAULT, "answer_garbled", f"The node's answer cannot be read: {error}.", remedy)
        return Node(host, UNREACHABLE, count, findings=[garbled, *extra])

    devices, startd = evidence.gpu.devices, evidence.startd
    gpus = [gates.follow(device, evidence) for device in devices]
    gpus += map(gates.vanished_gpu, evidence.vanished)
    if expected:
        remembered = [Device(card.uuid, pci_address=card.pci_address) for card in evidence.vanished]
        gpus += map(gates.absent_gpu, expected.missing([*devices, *remembered]))
        if expected.surplus(devices) > 0:
            message = f"The node has {expected.surplus(devices)} GPU(s) that {VARIABLE} does not account for."
            extra.append(Finding(WARNING, "gpu_unexpected", message, "Correct the inventory."))
    histories = {
        life.uuid: [Event(**vars(event)) for event in life.events] for life in startd.history.values() if life.uuid
    }
    for gpu in gpus:
        gpu.history = histories.pop(gpu.uuid or "", [])
    found = [
        replace(one, severity=NOTE) if is_accepted(one.code, accept) else one for one in node_findings(evidence, gpus)
    ]
    findings = _distinct([*(gpu.cause for gpu in gpus if gpu.cause), *found, *extra])
    closed = causes.closure(evidence) is not None
    return Node(
        host=host,
        state=_state(gpus, findings, closed),
        expected=count,
        driver_version=evidence.gpu.driver.loaded_version or evidence.gpu.driver.version,
        htcondor_version=startd.version,
        reboot_pending=bool(evidence.gpu.driver.reboot_pending or startd.reboot_required),
        closed=closed,
        closed_reason=startd.cordon.reason if startd.cordon else None,
        closed_since=startd.cordon.since if startd.cordon else None,
        health=startd.health.state if startd.health else None,
        advertised_ids=len(startd.ad.advertised) if startd.ad and startd.ad.in_collector is not False else 0,
        selftest_at=startd.selftest.at if startd.selftest else None,
        gpus=gpus,
        findings=findings,
        adoption=suggest(evidence),
        steps={name: done.revision for name, done in startd.steps.items()},
        updated_at=startd.updated_at,
        former_gpus=histories,
    )


def _no_answer(result: Mapping[str, Any]) -> Finding:
    said = clean(" ".join(str(result.get(key) or "") for key in ("msg", "module_stderr", "module_stdout")).strip())
    if result.get("unreachable"):
        remedy = "Check that it is up, and that `ansible HOST -m ping` reaches it."
        return Finding(FAULT, "host_unreachable", f"Ansible cannot reach the host: {said}", remedy)
    return Finding(
        FAULT,
        "audit_failed",
        f"The host could not be inspected: {said}",
        "It needs Python 3.9 or later, and sudo. Without sudo, run with -e ansible_become=false.",
    )


def _distinct(findings: Iterable[Finding]) -> list[Finding]:
    """Worst first. A problem that another finding of its code already quotes is not repeated."""
    kept: list[Finding] = []
    for finding in findings:
        if not any(other.code == finding.code and finding.message in other.message for other in kept):
            kept = [other for other in kept if other.code != finding.code or other.message not in finding.message]
            kept.append(finding)
    return sorted(kept, key=lambda finding: SEVERITIES.index(finding.severity))


def _state(gpus: Sequence[Gpu], findings: Sequence[Finding], closed: bool) -> str:
    if findings and findings[0].severity in (FAULT, WARNING):
        return findings[0].severity
    if not gpus:
        return NO_GPU
    return EXPLAINED if closed or any(gpu.state == EXPLAINED for gpu in gpus) else OK
