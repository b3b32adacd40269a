"""The cards that a node has had, and which of them are out of service. A vanished card is named from here."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .._gpu.model import Device, GpuReport
from .._maintenance import config_files
from .._system import paths
from .._system.clock import utc
from .._system.errors import Problem
from .._system.files import read_text, write_atomically
from .._system.records import as_comment, commented_record, reading, record_text

VERSION = 1

# Who took a GPU out.
ADMINISTRATOR = "administrator"
HEALTH_CHECK = "health check"
SELF_TEST = "self-test"
# The codes of a card that waits for its tests, and of one that is not repaired again.
UNPROVEN = "gpu_unproven"
REPLACE = "gpu_needs_replacement"


@dataclass(frozen=True)
class Outage:
    by: str
    reason: str
    since: int
    # The problem that the health check found.
    code: str | None = None
    # One MIG slice, or None for the whole card.
    instance: str | None = None
    # Every id that it has covered. A running startd may still hold slices that the card no longer has.
    ids: list[str] = field(default_factory=list)

    @property
    def is_meant(self) -> bool:
        """Nothing has been found wrong with the card."""
        return self.by == ADMINISTRATOR or self.code == UNPROVEN


@dataclass(frozen=True)
class Card:
    pci_address: str | None
    uuid: str | None = None
    serial: str | None = None
    model: str | None = None
    instances: list[str] = field(default_factory=list)
    # Xid errors up to this time are dealt with, or from before the node knew the card.
    cleared_at: int = 0
    outages: list[Outage] = field(default_factory=list)

    @property
    def ids(self) -> list[str]:
        return [self.uuid, *self.instances] if self.uuid else []

    @property
    def label(self) -> str:
        details = [self.model, f"at {self.pci_address}", self.serial and f"serial {self.serial}"]
        return f"{self.uuid or 'a GPU of unknown UUID'} ({', '.join(filter(None, details))})"

    def outage(self, instance: str | None = None) -> Outage | None:
        return next((outage for outage in self.outages if outage.instance == instance), None)

    def with_outage(self, outage: Outage) -> Card:
        """In place of an earlier one of the same GPU or slice."""
        earlier = self.outage(outage.instance)
        covered = [outage.instance] if outage.instance else self.ids
        outage = replace(outage, ids=sorted({*outage.ids, *covered, *(earlier.ids if earlier else ())}))
        outages = [*self.without_outage(outage.instance).outages, outage]
        return replace(self, outages=sorted(outages, key=lambda found: found.instance or ""))

    def without_outage(self, instance: str | None = None) -> Card:
        return replace(self, outages=[outage for outage in self.outages if outage.instance != instance])

    def device_in(self, hardware: GpuReport) -> Device | None:
        """By address only where the card or the device has no name, since addresses shift when others vanish."""
        devices = hardware.managed_devices()
        named = [device for device in devices if self.uuid and device.uuid == self.uuid]
        placed = [one for one in devices if one.pci_address == self.pci_address and not (one.uuid and self.uuid)]
        return next(iter(named + placed), None)


def remember(cards: Sequence[Card], hardware: GpuReport, now: int) -> list[Card]:
    """Adds what the hardware shows. A card is forgotten only when a new one has taken its place."""
    devices = hardware.managed_devices()
    present = {device.uuid for device in devices if device.uuid}
    by_uuid = {card.uuid: card for card in cards if card.uuid in present}
    unseen = [card for card in cards if card.uuid not in present]
    seen = []
    for device in devices:
        card = by_uuid.get(device.uuid or "")
        if card is None:
            card = next((found for found in unseen if found.pci_address == device.pci_address), None)
            unseen = [found for found in unseen if found is not card]
            if card is None or (card.uuid and device.uuid):
                card = Card(device.pci_address, cleared_at=now)
        seen.append(_updated(card, device))
    # One without a name was only ever an address, and that is another's now.
    taken = {card.pci_address for card in seen}
    unseen = [card for card in unseen if card.uuid or card.pci_address not in taken]
    return sorted([*seen, *unseen], key=lambda card: (card.pci_address or "", card.uuid or ""))


def offline_ids(cards: Iterable[Card]) -> list[str]:
    return sorted({gpu_id for card in cards for outage in card.outages for gpu_id in outage.ids})


def describe(card: Card, outage: Outage) -> Problem:
    name = f"{outage.instance}, a slice of {card.label}," if outage.instance else card.label
    message = f"{name} was taken out by the {outage.by} on {utc(outage.since)}: {outage.reason}"
    back = f"gpu_online with gpufleet_gpu={outage.instance or card.uuid or card.pci_address}"
    if outage.by == ADMINISTRATOR:
        return Problem("gpu_offline", message, f"To return it, run {back}.", card.pci_address)
    if outage.code == UNPROVEN:
        return Problem(UNPROVEN, message, "None needed. It returns by itself.", card.pci_address)
    if outage.code == REPLACE:
        remedy = f"Replace it. gpu_evidence with gpufleet_gpu={card.uuid} collects what its vendor will ask for."
        return Problem(REPLACE, message, remedy, card.pci_address)
    remedy = f"Run gpu_repair, which resets or reboots as the fault calls for. After a repair by hand, run {back}."
    return Problem("gpu_unhealthy", message, remedy, card.pci_address)


def load() -> list[Card]:
    """Without the file, the outages are those that HTCondor has been told of."""
    text = read_text(paths.GPUS)
    if text is None:
        text = commented_record(config_files.read_installed([config_files.OFFLINE]).get(config_files.OFFLINE, ""))
    return [] if text is None else parse(text)


def parse(text: str) -> list[Card]:
    remedy = "Move it away, and run again. The GPUs that are out of service stay so."
    with reading(paths.GPUS, text, VERSION, remedy) as stored:
        return [_card_from(card) for card in stored["cards"]]


def save(cards: Iterable[Card]) -> None:
    text = record_text(VERSION, {"cards": [dataclasses.asdict(card) for card in cards]})
    if read_text(paths.GPUS) != text:
        write_atomically(paths.GPUS, text)


def outages_comment(cards: Iterable[Card]) -> str:
    out = [Card(card.pci_address, card.uuid, outages=card.outages) for card in cards if card.outages]
    return as_comment(VERSION, {"cards": [dataclasses.asdict(card) for card in out]})


def _card_from(stored: Mapping[str, Any]) -> Card:
    return Card(**{**stored, "outages": [Outage(**outage) for outage in stored["outages"]]})


def _updated(card: Card, device: Device) -> Card:
    instances = [instance.uuid for instance in device.mig.instances if instance.uuid]
    card = replace(
        card,
        pci_address=device.pci_address,
        uuid=device.uuid or card.uuid,
        serial=device.serial or card.serial,
        # The bus names a card that does not answer differently.
        model=(device.name or card.model) if device.healthy else (card.model or device.name),
        instances=[] if device.mig.enabled is False else instances or card.instances,
    )
    outage = card.outage()
    return card.with_outage(outage) if outage else card
