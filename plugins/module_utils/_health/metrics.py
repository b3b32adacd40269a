"""What only the collection knows of a node, in the text format of node_exporter's textfile collector."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .._condor import attributes
from .._condor.classad import split_list
from .._condor.discovery import DETECTED
from .._condor.gpu_ids import resolve_all
from .._condor.startd import Startd
from .._gpu.gates import BUS, gates_of
from .._gpu.model import GpuReport
from .._maintenance.state import State
from .._selftest.selftest_record import SelftestResult
from .._system.process import excerpt
from .gpu_record import Card
from .health_verdict import FAILED, OK, PAUSED, Verdict
from .idle_time import job_key

PREFIX = "gpufleet_"
# All are gauges, and their names are public. The manual's table is written from this.
HELP = {
    "gpu_info": "Each card that the node has or has had, with its model and serial. Always 1.",
    "gpu_gate_passed": "Whether the card passes the gate bus, driver, discovered, advertised or tested, if known.",
    "gpu_excluded": "Whether the card, or a slice of it, is kept from jobs by configuration.",
    "gpu_out": "Whether the card, or a slice of it, is out of service.",
    "gpu_out_since_timestamp_seconds": "When it was taken out, with the labels by, code, reason and slice.",
    "gpu_job_info": "The job that holds the card, with the labels job_id, owner and slot. Always 1.",
    "gpu_job_idle_seconds": "For how long that job has left all its GPUs unused. Absent if unknown.",
    "node_closed": "Whether the node is closed to new jobs, by a cordon or for a change.",
    "node_closed_since_timestamp_seconds": "When it was closed, with the labels by and reason.",
    "startd_up": "Whether the startd answers.",
    "health_state": "1 for the last health check's state, of ok, failed and paused, and 0 for the others.",
    "health_problem_info": "Why the check has failed, with the labels code and reason. Always 1.",
    "health_checked_timestamp_seconds": "When the last health check ran.",
    "health_valid_until_timestamp_seconds": "When its verdict runs out. No GPU job starts after that.",
    "change_failed_timestamp_seconds": "When a change was rolled back, with the label reason, until it is cleared.",
    "rollout_halted": "Whether that failure keeps other nodes from getting a change.",
}
_LONGEST_LABEL = 200

Labels = Mapping[str, "str | None"]
Series = tuple[str, Labels, float]


@dataclass(frozen=True)
class Sample:
    verdict: Verdict
    state: State
    cards: Sequence[Card]
    # None while maintenance works on the node, whose GPUs nothing else may then touch.
    hardware: GpuReport | None
    startd: Startd | None
    tests: Sequence[SelftestResult]
    excluded: Collection[str]
    # By `job_key`.
    idle: Mapping[str, int]


def file_in(folder: str) -> Path:
    return Path(folder, "gpufleet.prom")


def text_of(sample: Sample) -> str:
    # One series twice would have node_exporter drop it.
    values: dict[str, dict[str, float]] = {name: {} for name in HELP}
    for name, labels, value in (*_of_node(sample), *(one for card in sample.cards for one in _of_card(card, sample))):
        values[name][_spelt(labels)] = value
    lines = []
    for name, series in values.items():
        if series:
            lines += [f"# HELP {PREFIX}{name} {HELP[name]}", f"# TYPE {PREFIX}{name} gauge"]
            lines += [f"{PREFIX}{name}{labels} {int(value)}" for labels, value in series.items()]
    return "\n".join(lines) + "\n"


def _of_node(sample: Sample) -> Iterator[Series]:
    verdict, remembered = sample.verdict, sample.state
    yield "startd_up", {}, sample.startd is not None
    yield from (("health_state", {"state": name}, verdict.state == name) for name in (OK, FAILED, PAUSED))
    yield "health_checked_timestamp_seconds", {}, verdict.checked_at or 0
    yield "health_valid_until_timestamp_seconds", {}, verdict.valid_until
    if verdict.problem:
        yield "health_problem_info", {"code": verdict.problem.code, "reason": verdict.problem.message}, 1
    yield "node_closed", {}, bool(remembered.cordon or remembered.closure)
    for by, closing in ((attributes.ADMINISTRATOR, remembered.cordon), (attributes.MAINTENANCE, remembered.closure)):
        if closing:
            yield "node_closed_since_timestamp_seconds", {"by": by, "reason": closing.reason}, closing.since
    yield "rollout_halted", {}, bool(remembered.rejection and not remembered.cordon)
    if remembered.rejection:
        yield "change_failed_timestamp_seconds", {"reason": remembered.rejection.reason}, remembered.rejection.at


def _of_card(card: Card, sample: Sample) -> Iterator[Series]:
    # Both as NVIDIA's DCGM exporter spells them.
    own = {"UUID": card.uuid, "pci_bus_id": card.pci_address and card.pci_address.upper().rjust(16, "0")}
    yield "gpu_info", {**own, "model": card.model, "serial": card.serial}, 1
    yield "gpu_excluded", own, any(name in sample.excluded for name in (*card.ids, card.pci_address))
    yield "gpu_out", own, bool(card.outages)
    for outage in card.outages:
        why = {"by": outage.by, "code": outage.code, "reason": outage.reason, "slice": outage.instance}
        yield "gpu_out_since_timestamp_seconds", {**own, **why}, outage.since
    for gate, passed in _gates(card, sample).items():
        if passed is not None:
            yield "gpu_gate_passed", {**own, "gate": gate}, passed
    for claim in sample.startd.claims if sample.startd else ():
        if claim.job_id and not _uuids(claim.gpus, sample).isdisjoint(card.ids):
            job = {**own, "job_id": claim.job_id, "owner": claim.owner, "slot": (claim.slot or "").partition("@")[0]}
            yield "gpu_job_info", job, 1
            if (idle := sample.idle.get(job_key(claim.slot, claim.started_at))) is not None:
                yield "gpu_job_idle_seconds", job, idle


def _gates(card: Card, sample: Sample) -> dict[str, bool | None]:
    hardware, startd = sample.hardware, sample.startd
    device = card.device_in(hardware) if hardware else None
    if not hardware or not device:
        return {BUS: False} if hardware else {}
    discovered = _uuids(split_list(startd.machine.text(DETECTED)), sample) if startd else None
    advertised = _uuids(startd.advertised_gpus, sample) if startd else None
    return gates_of(device, hardware, discovered, advertised, sample.tests)


def _uuids(gpu_ids: Sequence[str], sample: Sample) -> set[str]:
    return resolve_all(gpu_ids, sample.hardware) if sample.hardware else set(gpu_ids)


def _spelt(labels: Labels) -> str:
    texts = {name: excerpt(value, _LONGEST_LABEL) for name, value in labels.items() if value}
    escaped = {name: text.replace("\\", "\\\\").replace('"', '\\"') for name, text in texts.items()}
    return "{" + ",".join(f'{name}="{text}"' for name, text in escaped.items()) + "}" if escaped else ""
