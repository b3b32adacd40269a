"""A node's cards with their histories, as one look at the hardware finds them. Every change to a card is noted."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from .._gpu.model import GpuReport
from .._repair import repair_rules
from .._system.errors import Problem
from . import gpu_record, life, offline
from .gpu_record import ADMINISTRATOR, REPLACE, SELF_TEST, UNPROVEN, Card, Outage
from .health_rules import PASSING
from .life import Event, Life


class Roster:
    def __init__(self, hardware: GpuReport, cards: Sequence[Card] | None = None) -> None:
        self.hardware, self.now = hardware, int(time.time())
        self.cards = list(gpu_record.remember(gpu_record.load(), hardware, self.now) if cards is None else cards)
        self.lives = life.load()
        # The cards that a node has when its history begins are not new to it.
        is_first = not self.lives
        for card in self.named():
            if not life.of_card(self.lives, card):
                self.lives[str(card.uuid)] = Life(card.uuid, proven=is_first)
                self.note(card, life.SEEN, f"at {card.pci_address}")
            self._catch_up(card)

    def named(self) -> list[Card]:
        return [card for card in self.cards if card.uuid]

    def card(self, uuid: str | None) -> Card:
        return next(card for card in self.cards if card.uuid == uuid)

    def life(self, card: Card) -> Life:
        return life.of_card(self.lives, card) or Life()

    def update(self, card: Card, **changes: Any) -> None:
        self.lives = {
            name: replace(one, **changes) if one.uuid == card.uuid else one for name, one in self.lives.items()
        }

    def note(self, card: Card, kind: str, text: str) -> None:
        event = Event(int(time.time()), kind, text, self.hardware.driver.version)
        self.update(card, events=self.life(card).with_event(event).events)

    def put(self, card: Card) -> Card:
        self.cards = [card if old.uuid == card.uuid else old for old in self.cards]
        self._catch_up(card)
        return self.card(card.uuid)

    def fail(self, card: Card, problem: Problem, by: str = SELF_TEST) -> Card:
        self.update(card, out_for=None)
        return self.put(card.with_outage(Outage(by, problem.message, int(time.time()), problem.code)))

    def await_proof(self, card: Card, why: str) -> Card:
        self.update(card, proven=False, step=None)
        outage = card.outage()
        if outage and outage.code == UNPROVEN:
            return card
        return self.put(card.with_outage(Outage(SELF_TEST, why, int(time.time()), UNPROVEN)))

    def save(self) -> None:
        """The history goes first: a card that it calls unproven is taken out again, whatever happens next."""
        life.save(self.lives, self.cards)
        gpu_record.save(self.cards)

    def put_in_effect(self) -> None:
        """The caller holds the lock."""
        self.save()
        if offline.files_for(self.cards):
            offline.put_in_effect(self.cards)

    def _catch_up(self, card: Card) -> None:
        device = card.device_in(self.hardware)
        vbios = (device.vbios if device else None) or self.life(card).vbios
        self.update(card, serial=card.serial, model=card.model, vbios=vbios)
        known, outage, version = self.life(card), card.outage(), self.hardware.driver.version
        if version and known.events and known.events[-1].driver not in (None, version):
            self.note(card, life.DRIVER, version)
        reason = outage.reason if outage else None
        if reason == known.out_for or not card.uuid:
            return
        self.update(card, out_for=reason, step=None)
        if outage is None:
            if known.proven:
                self.note(card, life.RETURNED, "in service")
        elif outage.by == ADMINISTRATOR:
            self.note(card, life.TAKEN_OUT, outage.reason)
        elif outage.code not in (UNPROVEN, REPLACE):
            self._note_fault(card, outage)

    def _note_fault(self, card: Card, outage: Outage) -> None:
        self.note(card, life.FAULT, f"{outage.code}: {outage.reason}")
        if outage.code in PASSING:
            return
        if repair_rules.is_worn_out(self.life(card), time.time()):
            reason = f"It has failed again after two repairs, and must be replaced. {outage.reason}"
            self.put(card.with_outage(replace(outage, reason=reason, code=REPLACE)))
        else:
            step = repair_rules.first_step(outage.code, card, self.hardware, self.now)
            self.update(card, step=step, step_since=outage.since)
