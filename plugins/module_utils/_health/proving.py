"""Keeps a card from jobs until it has passed the self-test and any burn-in. The caller holds the lock."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from .._burn_in import unit
from .._condor import installation
from .._condor.config import read_config
from .._condor.exclusion import excluded_uuids
from .._condor.inventory_source import find_source
from .._condor.startd import running_startd
from .._gpu.model import GpuReport
from .._gpu.survey import survey
from .._selftest import selftest, selftest_record
from .._selftest.selftest_record import FAILED, PASSED, SelftestResult
from .._selftest.verdict import BARE
from .._system import paths
from .._system.errors import Failure, Problem
from . import care_settings, gpu_record, health_rules, life
from .care_settings import CareSettings
from .gpu_record import UNPROVEN, Card
from .roster import Roster

# The other failures of the self-test are the node's.
OF_THE_CARD = ("selftest_wrong_result", "selftest_kernel_failed", "selftest_timeout")
_WAITS = "It serves once it has passed its tests."


def awaits_proof(roster: Roster, card: Card) -> bool:
    outage = card.outage()
    return outage.code == UNPROVEN if outage else not roster.life(card).proven


def note_results(roster: Roster, results: Iterable[SelftestResult]) -> None:
    """Takes out each card that has failed by its own fault, or one of whose slices has."""
    bare = [result for result in results if result.runtime == BARE and result.status in (PASSED, FAILED)]
    for card in roster.named():
        own = [result for result in bare if result.gpu in card.ids]
        problems = selftest.failures(own)
        if own:
            roster.note(card, *((life.FAILED, problems[0].message) if problems else (life.PASSED, "self-test")))
        fault = next((problem for problem in problems if problem.code in OF_THE_CARD), None)
        if fault and (not card.outage() or awaits_proof(roster, card)):
            roster.fail(card, fault)


def record_results(results: Iterable[SelftestResult], hardware: GpuReport) -> None:
    roster = Roster(hardware)
    note_results(roster, results)
    roster.put_in_effect()


def held_gpus(hardware: GpuReport) -> set[str]:
    return selftest.held_gpus(running_startd(read_config()), hardware) if installation.is_complete() else set()


def advance(roster: Roster, settings: CareSettings | None = None, may_burn_in: bool = True) -> None:
    """Takes each unproven card as far as it can go now."""
    waiting = [card for card in roster.named() if awaits_proof(roster, card)]
    if not waiting:
        return
    settings, hardware = settings or care_settings.load(), roster.hardware
    held = held_gpus(hardware)
    excluded = excluded_uuids(hardware, find_source(read_config(), str(paths.GUARD)).excluded)
    for card in waiting:
        if card.uuid in excluded:
            _release(roster, card)
        elif held & set(card.ids) or health_rules.driver_fault(hardware) or unit.is_running(str(card.uuid)):
            roster.await_proof(card, _WAITS)
        else:
            _prove(roster, card, settings, may_burn_in)


def withhold_unproven(hardware: GpuReport, are_all_new: bool = False) -> None:
    """Before a node reopens."""
    roster, settings = Roster(hardware), care_settings.load()
    for card in roster.named() if are_all_new and settings.burn_in else ():
        roster.update(card, proven=False)
    advance(roster, settings)
    roster.put_in_effect()


def offer_to_restart() -> None:
    """On a closed node. A card that is offline when the startd starts could return only with another restart."""
    if not any(outage.code == UNPROVEN for card in gpu_record.load() for outage in card.outages):
        return
    unit.stop_all()
    roster = Roster(survey())
    for card in (card for card in roster.named() if card.outage() and awaits_proof(roster, card)):
        roster.update(card, proven=False)
        roster.put(card.without_outage())
    roster.put_in_effect()


def run_self_test(roster: Roster, card: Card, settings: CareSettings, must_run: bool) -> Problem | None:
    """Without `must_run`, a node on which the self-test is turned off may fail it for reasons of its own."""
    device = card.device_in(roster.hardware)
    tested = selftest.try_gpus(device.usable_ids() if device else (), (), None, settings.selftest, lambda _gpu: True)
    earlier = selftest_record.still_valid(roster.hardware)
    selftest.store(selftest.by_cell([*earlier, *tested]).values(), roster.hardware)
    note_results(roster, tested)
    counts = settings.selftest.enabled or must_run
    return next((problem for problem in selftest.failures(tested) if counts or problem.code in OF_THE_CARD), None)


def _prove(roster: Roster, card: Card, settings: CareSettings, may_burn_in: bool) -> None:
    fault = health_rules.card_fault(card, roster.hardware, roster.now)
    if fault and fault.code in health_rules.LASTING:
        roster.fail(card, fault, gpu_record.HEALTH_CHECK)
        return
    outcome = unit.take_outcome(str(card.uuid))
    if fault:
        roster.await_proof(card, _WAITS)
    elif outcome and outcome.problem:
        roster.note(card, life.FAILED, outcome.problem.message)
        roster.fail(card, outcome.problem)
    elif outcome:
        roster.note(card, life.PASSED, f"burn-in of {outcome.seconds} seconds")
        _release(roster, card)
    elif problem := run_self_test(roster, card, settings, must_run=False):
        if problem.code not in OF_THE_CARD:
            roster.fail(card, problem)
    elif settings.burn_in:
        _burn_in(roster, roster.await_proof(card, _WAITS), settings, may_burn_in)
    else:
        _release(roster, card)


def _burn_in(roster: Roster, card: Card, settings: CareSettings, now: bool) -> None:
    if not now:
        return
    # No job may get the card from here on.
    roster.put_in_effect()
    if held_gpus(roster.hardware).isdisjoint(card.ids):
        try:
            unit.start(str(card.uuid), settings.burn_in, settings.selftest.user)
        except Failure as failure:
            roster.fail(card, failure.problems[0])


def _release(roster: Roster, card: Card) -> None:
    roster.update(card, proven=True)
    roster.put(replace(card.without_outage(), cleared_at=roster.now) if card.outage() else card)
