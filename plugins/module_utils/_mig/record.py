"""What a node stores about MIG: the slices to make again at boot, and those from before an unverified change."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._system.files import read_text, write_atomically
from .._system.records import reading, record_text
from .model import Card, Setup, Slice

VERSION = 1
AT_BOOT = Path("/var/lib/gpufleet/mig.json")
PREVIOUS = Path("/var/lib/gpufleet/mig-previous.json")


@dataclass(frozen=True)
class Record:
    gpus: tuple[Setup, ...] = ()
    # PCI addresses whose change of mode no reset would finish, and the boot in which that was found.
    await_reboot: tuple[str, ...] = ()
    boot_id: str | None = None


@dataclass(frozen=True)
class Previous:
    gpus: tuple[Setup, ...]
    record: Record


def find(setups: Sequence[Setup], card: Card, cards: Sequence[Card]) -> Setup | None:
    """By UUID. A card of the same model in the same place takes over from one that is gone."""
    now, present = card.setup, {other.setup.uuid for other in cards} - {None}
    same = [old for old in setups if old.uuid and old.uuid == now.uuid]
    vacant = [old for old in setups if old.uuid not in present and old.pci_address == now.pci_address]
    return next(iter(same + [old for old in vacant if old.name == now.name or not card.answers]), None)


def load() -> Record:
    found = _load(AT_BOOT)
    return found.record if found else Record()


def save(record: Record) -> None:
    if record == Record():
        AT_BOOT.unlink(missing_ok=True)
    else:
        _save(AT_BOOT, {"record": dataclasses.asdict(record)})


def load_previous() -> Previous | None:
    return _load(PREVIOUS)


def save_previous(previous: Previous | None) -> None:
    if previous:
        _save(PREVIOUS, dataclasses.asdict(previous))
    else:
        PREVIOUS.unlink(missing_ok=True)


def _save(path: Path, content: dict[str, Any]) -> None:
    write_atomically(path, record_text(VERSION, content))


def _load(path: Path) -> Previous | None:
    text = read_text(path)
    if text is None:
        return None
    remedy = "Move it away and run the site playbook, which records the declared layout again."
    with reading(path, text, VERSION, remedy) as stored:
        record = stored["record"]
        at_boot = Record(_setups(record["gpus"]), tuple(record["await_reboot"]), record["boot_id"])
        return Previous(_setups(stored.get("gpus", [])), at_boot)


def _setups(stored: list[dict[str, Any]]) -> tuple[Setup, ...]:
    return tuple(Setup(**{**gpu, "slices": tuple(map(_slice, gpu["slices"]))}) for gpu in stored)


def _slice(stored: dict[str, Any]) -> Slice:
    return Slice(stored["profile"], stored["start"], None if stored["parts"] is None else tuple(stored["parts"]))
