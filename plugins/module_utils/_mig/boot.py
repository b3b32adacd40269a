"""Makes the recorded slices again once the driver has lost them. Never destroys one."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from .._containers import cdi
from .._containers.locations import CDI_SPEC
from .._gpu import kernel
from .._gpu.survey import survey
from .._system.errors import Failure, Problem
from . import change
from .driver import Driver, cards_from_facts
from .model import Card, Setup
from .record import Record, find

SURVEY_SECONDS = 60


def lacking(record: Record, cards: Sequence[Card]) -> list[tuple[Card, Setup]]:
    """The GPUs that restore would change."""
    found = [(card, find(record.gpus, card, cards)) for card in cards if card.answers and not card.setup.slices]
    return [(card, card.setup.with_slices(old.slices)) for card, old in found if old]


def restore(record: Record, driver: Driver) -> Iterator[str | Problem]:
    """Yields what it has done, and what it could not."""
    # Asking for CUDA lets NVIDIA's libraries load the kernel module, if nothing has yet.
    hardware = survey(SURVEY_SECONDS, () if kernel.module_is_loaded() else ("cuda",))
    cards = cards_from_facts(hardware)
    answering = [find(record.gpus, card, cards) for card in cards if card.answers]
    for old in record.gpus:
        if old not in answering:
            why = "".join(f" {found.message}" for found in hardware.problems if found.device in (None, old.pci_address))
            message = f"{old.title} does not answer, so it does not get {old.describe()}.{why}"
            yield Problem("mig_gpu_skipped", message, "Mend it, and run the site playbook.", old.pci_address)
    for card, wanted in lacking(record, cards):
        try:
            yield _restore_one(driver, driver.read(card), wanted)
        except Failure as failure:  # noqa: PERF203
            yield from failure.problems
    yield from refresh_cdi()


def refresh_cdi() -> list[Problem]:
    """A node that has a CDI spec needs the new slices in it, whichever roles a run applies."""
    hardware = survey(SURVEY_SECONDS) if os.path.exists(CDI_SPEC) else None
    try:
        if hardware and cdi.why_stale(hardware):
            cdi.refresh(hardware)
    except Failure as failure:
        return list(failure.problems)
    return []


def busy(card: Card, user: str) -> Problem:
    remedy = "Stop that process if it is no job. The mig role waits for HTCondor's jobs."
    return Problem("mig_gpu_busy", f"{card.setup.title} is in use by {user}.", remedy, card.setup.pci_address)


def _restore_one(driver: Driver, card: Card, wanted: Setup) -> str | Problem:
    if card.setup.slices:
        return f"{wanted.title} keeps {card.setup.describe()}."
    if card.processes:
        return busy(card, f"process {card.processes[0]}")
    (after,) = change.carry_out(driver, [(card, wanted)])
    if after.has(wanted):
        return f"{wanted.title} has {wanted.describe()}."
    message = f"{wanted.title} could not be reset, so MIG is not on yet."
    return Problem("mig_failed", message, "Stop what holds the GPU, and run the site playbook.", wanted.pci_address)
