"""One round of the health check: looks at the GPUs, takes the bad ones out, and leaves a verdict."""

from __future__ import annotations

import contextlib
import json
import time
from dataclasses import dataclass, field, replace

from .._gpu import kernel
from .._gpu.model import GpuReport
from .._gpu.survey import survey
from .._maintenance import config_files, restoration, state
from .._system import disk, paths
from .._system.errors import Failure, Problem
from .._system.files import read_text
from . import care_settings, gpu_record, health_rules, health_verdict, offline, proving, reporting, site_checks
from .gpu_record import Card
from .health_verdict import FAILED, OK, PAUSED, Verdict
from .roster import Roster

_SECOND_LOOK_AFTER_SECONDS = 1


@dataclass
class _Findings:
    """What a check has found so far, which also counts if it then fails."""

    news: list[str] = field(default_factory=list)
    hardware: GpuReport | None = None


def check(period: int) -> tuple[Verdict, list[str]]:
    """Also returns what has changed, for the journal. Under the lock, so that maintenance sees no GPU come or go."""
    found = _Findings()
    if _work_has_begun():
        # The work may hold the lock for long, and the metrics must say why they grow old.
        reporting.report(Verdict(PAUSED, int(time.time()), int(time.time()) + 2 * period), None, period)
    with contextlib.ExitStack() as lock:
        try:
            lock.enter_context(state.locked())
            unwritable = None
        except OSError as error:
            unwritable = disk.file_problem(error)
        now, before = int(time.time()), health_verdict.load()
        verdict = Verdict(FAILED, problem=unwritable) if unwritable else _judge(period, before, found)
        verdict = replace(verdict, checked_at=now, valid_until=now + 2 * period)
        health_verdict.save(verdict)
        found.news += reporting.report(verdict, found.hardware, period)
    if verdict.differs_from(before or Verdict(OK)):
        found.news.append(f"Health is now {verdict.state}. {verdict.problem or ''}".strip())
    return verdict, found.news


def _judge(period: int, before: Verdict | None, found: _Findings) -> Verdict:
    try:
        with disk.as_failure():
            if _work_has_begun():
                return Verdict(PAUSED)
            found.news += [f"Put back {name}, which was gone or cut short." for name in restoration.restore_files()]
            problem = _check_gpus(period, before, found)
    except Failure as failure:
        problem = failure.problems[0]
    return Verdict(FAILED if problem else OK, problem=problem)


def _work_has_begun() -> bool:
    """Whatever the format's version: a newer release may write the state before it has replaced this program."""
    try:
        return bool(json.loads(read_text(paths.STATE) or "")["closure"]["work_begun"])
    except (ValueError, KeyError, TypeError):
        return False


def _check_gpus(period: int, before: Verdict | None, found: _Findings) -> Problem | None:
    """Returns what closes the node to GPU jobs. So does a bad GPU that cannot be taken out, through a Failure."""
    known = gpu_record.load()
    now, hardware = _look(period)
    cards = gpu_record.remember(known, hardware, now)
    was_paused = before is not None and before.state == PAUSED
    # A time in the future is left over from a clock that was ahead, and would hide every Xid error until then.
    cards = [replace(card, cleared_at=now if was_paused else min(card.cleared_at, now)) for card in cards]
    faults = health_rules.card_faults(cards, hardware, now)
    if health_rules.needs_second_look(cards, faults):
        # A card is off the bus for a moment while it is reset.
        time.sleep(_SECOND_LOOK_AFTER_SECONDS)
        now, hardware = _look(period)
        again = health_rules.card_faults(cards, hardware, now)
        faults = {uuid: fault for uuid, fault in again.items() if uuid in faults or fault.code in health_rules.PASSING}
    found.hardware = hardware
    settings, driver_fault = care_settings.load(), health_rules.driver_fault(hardware)
    healthy = [device.uuid for device in hardware.managed_devices() if device.uuid and device.healthy]
    sites = site_checks.consult(() if driver_fault else settings.checks, healthy, period)
    roster = Roster(hardware, health_rules.review(cards, {**sites.of_cards, **faults}, hardware, now))
    proving.advance(roster, settings)
    reviewed = roster.cards
    found.news += _changes(cards, reviewed)

    roster.save()
    files = offline.files_for(reviewed)
    # While all is as it was, HTCondor is not asked, so a site's half-edited file closes nothing.
    if files and (before is None or before.state != OK or config_files.read_installed(files) != files):
        offline.put_in_effect(reviewed)
    return driver_fault or sites.of_node


def _look(period: int) -> tuple[int, GpuReport]:
    # CUDA would load the kernel module, which is not the check's to do.
    subsets = ["xid", "cuda"] if kernel.module_is_loaded() else ["xid"]
    return int(time.time()), survey(min(max(period / 2, 10), 60), subsets)


def _changes(before: list[Card], after: list[Card]) -> list[str]:
    changed = [(new, new.outage()) for old, new in zip(before, after) if old.outage() != new.outage()]
    return [
        str(gpu_record.describe(card, out)) if out else f"{card.label} is back in service." for card, out in changed
    ]
