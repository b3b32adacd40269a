"""Asks the driver about the GPUs' settings and has it change them, in child processes under a deadline."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Callable, Sequence
from typing import Any

from .._gpu import isolation
from .._gpu.model import NVIDIA, GpuReport
from .._gpu.nvml import import_pynvml
from .._system.errors import Failure, Problem
from . import model, store
from .model import CLOCKS, OFF, PERSISTENCE, TITLES, UNKNOWN, Card, Values
from .nvml_card import NvmlCard

_SECONDS = 60
_REMEDY = "Look for NVRM lines in `journalctl -k`. A virtual machine or a container may not allow the setting."


def read_all(hardware: GpuReport) -> tuple[list[Card], dict[str, str]]:
    """The GPUs that answer, and why the others do not, by PCI address."""
    asked, silent = [], {}
    for gpu in hardware.managed_devices():
        if not gpu.pci_address or gpu.kernel_driver not in (None, NVIDIA):
            continue
        # The survey gives a MIG mode for every GPU that has answered it.
        if gpu.uuid and gpu.mig.enabled is not None:
            asked.append(Card(gpu.pci_address, gpu.uuid, gpu.name or "unknown model", gpu.mig.enabled))
        else:
            silent[gpu.pci_address] = "It does not answer."
    cards = []
    for card, answer in zip(asked, _ask(asked, NvmlCard.read)):
        if isinstance(answer, Card):
            cards.append(_with_known_clocks(answer))
        else:
            silent[card.address] = f"Reading them failed: {answer}."
    return cards, silent


def bring(card: Card, values: Values) -> Card:
    """Sets those that differ, and returns the GPU as it is then. Raises Failure."""
    changes = model.differing(card, values)
    if not changes:
        return card
    if CLOCKS in changes or PERSISTENCE in changes:
        store.note_clocks(card, None)
    for setting, value in changes.items():
        _set(card, setting, value)
        if setting == CLOCKS:
            store.note_clocks(card, value)
    (answer,) = _ask([card], NvmlCard.read)
    if not isinstance(answer, Card):
        raise _failure(card, f"the settings could not be read back: {answer}")
    after = _with_known_clocks(answer)
    for setting, value in model.differing(after, changes).items():
        if setting != CLOCKS:
            raise _failure(card, f"the {_title(setting)} was set to {value}, but is {after.values[setting]}")
    return after


def _set(card: Card, setting: str, value: str) -> None:
    (error,) = _ask([card], lambda gpu: gpu.set(setting, value))
    if error:
        raise _failure(card, f"the driver failed to set the {_title(setting)} to {value}: {error}")


def _with_known_clocks(card: Card) -> Card:
    if not card.supports(CLOCKS):
        return card
    noted = store.noted_clocks(card)
    is_kept = noted == OFF or card.values.get(PERSISTENCE) != OFF
    return dataclasses.replace(card, values={**card.values, CLOCKS: noted if noted and is_kept else UNKNOWN})


def _ask(cards: Sequence[Card], work: Callable[[NvmlCard], Card | None]) -> list[Any]:
    """Each GPU's answer, or the text of its error."""
    if not cards:
        return []

    def serve(emit: isolation.Emit) -> None:
        nvml = import_pynvml()
        if nvml is None:
            raise ModuleNotFoundError("pynvml")
        nvml.nvmlInit()
        for card in cards:
            try:
                emit(work(NvmlCard(nvml, card)))
            except nvml.NVMLError as error:  # noqa: PERF203
                emit(str(error))

    deadline = time.monotonic() + _SECONDS
    stuck = isolation.stuck_probe(deadline)
    if stuck:
        return [f"process {stuck} is stuck in the driver"] * len(cards)
    answers, fault = isolation.run(serve, deadline)
    return answers + [f"the call {fault.detail if fault else 'gave no answer'}"] * (len(cards) - len(answers))


def _title(setting: str) -> str:
    return TITLES.get(setting, "persistence mode")


def _failure(card: Card, what: str) -> Failure:
    return Failure(Problem("gpu_setting_failed", f"On {card.title}, {what}.", _REMEDY, card.address))
