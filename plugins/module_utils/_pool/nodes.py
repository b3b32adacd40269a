"""Makes a PoolNode of each machine's slot ads. Any of them may come from an earlier release, or from none."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from .._condor import attributes, slot_state, start_clauses
from .._condor.classad import Ad
from .._condor.startd import STOPPING, Startd
from .._health import health_verdict, idle_time
from .._protocol.pool import HTCONDOR, Closing, PoolJob, PoolNode, RolloutNote
from .gpus import take_stock
from .query import AVERAGE_USAGE

_NO_VERDICT = (health_verdict.FAILED, health_verdict.STALE, health_verdict.PAUSED)


def by_machine(ads: Sequence[Ad]) -> dict[str, list[Ad]]:
    machines: dict[str, list[Ad]] = {}
    for ad in ads:
        if name := ad.text("Machine"):
            machines.setdefault(name, []).append(ad)
    return dict(sorted(machines.items()))


def describe_node(name: str, ads: Sequence[Ad], idle_after: int | None = None) -> PoolNode:
    slots = [ad for ad in ads if not slot_state.is_dynamic(ad)]
    # The ad of a slot that a restart has done away with lingers for a while.
    machine = max(slots or ads, key=lambda ad: ad.integer("LastHeardFrom") or 0)
    gpus, out = take_stock(machine, slots)
    closed = _closing(machine, ads)
    return PoolNode(
        name=name,
        address=_part_of(machine.text("MyAddress"), r"<\[?([\w.:]+?)\]?:\d+[?>]"),
        heard_at=machine.integer("LastHeardFrom"),
        htcondor=_part_of(machine.text("CondorVersion"), r"(\d+\.\d+\.\d+)"),
        driver=_driver(machine, slots),
        gpus=gpus,
        out=out,
        closed=closed,
        failure=machine.text(attributes.FAILURE),
        refusal=None
        if closed
        else _stated_refusal(machine, slots, any(one.in_use or one.free for one in gpus.values())),
        idle_jobs=list(_idle_jobs(ads, idle_after)) if idle_after is not None else [],
        rollout=_rollout_note(machine),
        managed=attributes.DISCOVERY in machine or attributes.CORDONED in machine,
    )


def _part_of(text: str | None, pattern: str) -> str | None:
    found = re.search(pattern, text or "")
    return found[1] if found else None


def _driver(machine: Ad, slots: Sequence[Ad]) -> str | None:
    """What HTCondor calls DriverVersion is the newest CUDA that the driver serves."""
    exact = machine.text(attributes.DRIVER_VERSION) or next(
        filter(None, (ad.text("GPUs_NvidiaDriver") for ad in slots)), None
    )
    levels = (slot.get(name) for slot in slots for name in ("GPUs_DriverVersion", "CUDADriverVersion"))
    return exact or next((f"CUDA {level}" for level in levels if isinstance(level, float)), None)


def _closing(machine: Ad, ads: Sequence[Ad]) -> Closing | None:
    if machine.get(attributes.CORDONED) is True:
        by = machine.text(attributes.CORDONED_BY) or attributes.MAINTENANCE
        reason, since = machine.text(attributes.CORDON_REASON), machine.integer(attributes.CORDON_SINCE)
    elif reason := Startd(list(ads)).drain_reason:
        by, since = HTCONDOR, None if reason == STOPPING else machine.integer("LastDrainStartTime")
        reason = reason if reason == STOPPING else f"condor_drain: {reason}"
    else:
        return None
    jobs = [_job(ad) for ad in ads if slot_state.is_held_for_job(ad)]
    return Closing(by, reason or "no reason given", since, sorted(jobs, key=lambda job: job.started_at or 0))


def _stated_refusal(machine: Ad, slots: Sequence[Ad], offers_gpus: bool) -> str | None:
    """What the ad says in so many words. `refusals` asks START."""
    if (health := machine.text(attributes.HEALTH)) in _NO_VERDICT:
        return f"Its health check is {health}. {machine.text(attributes.HEALTH_PROBLEM) or ''}".strip()
    is_current = (machine.integer(attributes.HEALTH_VALID_UNTIL) or 0) >= (machine.integer("MyCurrentTime") or 1)
    if offers_gpus and not is_current and start_clauses.reads(machine, attributes.HEALTH_VALID_UNTIL):
        return "The result of its health check does not reach its machine ad. The audit playbook says why."
    if offers_gpus:
        return None
    causes = (machine.text(attributes.DISCOVERY_PROBLEM), *(slot.text("SlotBrokenReason") for slot in slots))
    return f"It offers no GPU. {next(filter(None, causes), 'The audit playbook says why.')}"


def _job(slot: Ad, idle_seconds: int | None = None) -> PoolJob:
    return PoolJob(
        slot.text("JobId"), slot.text("RemoteUser"), slot.integer("JobStart"), slot.integer("GPUs") or 0, idle_seconds
    )


def _idle_jobs(ads: Sequence[Ad], idle_after: int) -> Iterator[PoolJob]:
    """Where the health check does not count, only a job that has never used its GPUs can be told."""
    for slot in ads:
        started = slot.integer("JobStart")
        if not started or not slot.integer("GPUs") or slot.get("Activity") not in ("Busy", "Retiring"):
            continue
        counts, usage = _nested(slot, attributes.IDLE_SECONDS), slot.get(AVERAGE_USAGE)
        seconds = counts.integer(idle_time.job_key(slot.text("Name"), started))
        if not counts and isinstance(usage, (int, float)) and usage < idle_time.IDLE_SHARE:
            seconds = (slot.integer("LastHeardFrom") or started) - started
        if seconds is not None and seconds >= idle_after:
            yield _job(slot, seconds)


def _rollout_note(machine: Ad) -> RolloutNote | None:
    note = _nested(machine, attributes.ROLLOUT)
    counts = {name.lower(): count for name in note if (count := note.integer(name)) is not None}
    at = counts.pop("at", None)
    return RolloutNote(at, counts, note.text("EndsBy"), note.get("Limited") is True) if at else None


def _nested(ad: Ad, name: str) -> Ad:
    return Ad(found if isinstance(found := ad.get(name), dict) else {})
