"""Repairs cards, and has them proven. The caller holds the lock.

A card stays out throughout, so a run can die anywhere.
"""

from __future__ import annotations

import time
from collections.abc import Collection
from dataclasses import replace

from .._burn_in import unit
from .._driver import reloading
from .._gpu import kernel, loading
from .._health import health_rules, life, proving
from .._health.gpu_record import HEALTH_CHECK
from .._health.roster import Roster
from .._system.errors import RebootNeeded
from . import repair_rules, resetting
from .needs import REVIEW, close_look, resets_alone, step_for
from .repair_rules import REBOOT, RELOAD, RESET

_WORDS = {RESET: "reset", RELOAD: "reload of the driver", REVIEW: "reboot"}


def repair(uuids: Collection[str], on_idle_node: bool, services: Collection[str]) -> None:
    """Takes the next step for each of those cards that is still due for one that may be taken now."""
    if on_idle_node or not kernel.module_is_loaded():
        # After a reboot, a node without our boot unit may have no module or no device files yet.
        loading.make_device_files()
    roster = Roster(close_look())
    roster.put_in_effect()
    held = proving.held_gpus(roster.hardware)
    cards = [card for card in roster.named() if card.uuid in uuids and held.isdisjoint(card.ids)]
    steps = {str(card.uuid): step_for(roster, card) for card in cards}
    refusals: dict[str, str | None] = {uuid: None for uuid, step in steps.items() if step == REVIEW}
    if on_idle_node and RELOAD in steps.values():
        # It serves the cards that wait for a reset too.
        steps = {uuid: RELOAD if step == RESET else step for uuid, step in steps.items()}
        refusal = _reload(services)
        refusals.update({uuid: refusal for uuid, step in steps.items() if step == RELOAD})
    for card in cards:
        device = card.device_in(roster.hardware)
        if device and steps[str(card.uuid)] == RESET and (on_idle_node or resets_alone(roster, card)):
            refusals[str(card.uuid)] = resetting.reset(device)

    roster = Roster(close_look())
    for uuid, refusal in refusals.items():
        _note_outcome(roster, uuid, str(steps[uuid]), refusal)
    roster.put_in_effect()
    proving.advance(roster, may_burn_in=not on_idle_node)
    roster.put_in_effect()


def _reload(services: Collection[str]) -> str | None:
    unit.stop_all()
    try:
        reloading.reload(services)
    except RebootNeeded as refusal:
        reloading.keep_loaded_module()
        return refusal.problems[0].message
    return None


def _note_outcome(roster: Roster, uuid: str, step: str, refusal: str | None) -> None:
    card, now = roster.card(uuid), int(time.time())
    if refusal:
        roster.note(card, life.REFUSED, f"{_WORDS[step]}: {refusal}")
        roster.update(card, step=repair_rules.after_refusal(step), step_since=now)
        return
    roster.note(card, life.REPAIR, _WORDS[step])
    card = roster.put(replace(card, cleared_at=now))
    fault = health_rules.card_fault(card, roster.hardware, roster.now)
    if fault and fault.code in health_rules.LASTING:
        card = roster.fail(card, fault, HEALTH_CHECK)
        # The same again would not help.
        roster.update(card, step=roster.life(card).step and REBOOT)
    else:
        roster.await_proof(card, f"After a {_WORDS[step]}, it serves once it has passed its tests.")
