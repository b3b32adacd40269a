"""Asks the driver about MIG and has it make changes, each time in a fresh child process under a deadline."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable, Sequence
from typing import Any

from .._gpu import isolation, problems
from .._gpu.answer import Fault
from .._gpu.model import NVIDIA, GpuReport
from .._gpu.nvml import import_pynvml
from .._system import process
from .._system.errors import Failure, Problem
from .model import Card, Slice, card_from_facts
from .nvml_gpu import NvmlGpu

_KERNEL_LOG = "Look for NVRM lines in the kernel log (journalctl -k)."
_TOO_OLD = "MIG management needs driver 510 and nvidia-ml-py 11.510, or later."
_REMEDIES = {
    4: "Run as root (become: true).",
    13: _TOO_OLD,
    19: "Stop what holds the GPU, such as DCGM or a display manager. `fuser -v /dev/nvidia*` lists it.",
    23: "Choose another layout: the driver has limits beyond placements, such as on media engines. " + _KERNEL_LOG,
}
PYNVML_MISSING = Problem(
    "pynvml_unavailable",
    "The node's Python has no pynvml, through which MIG is managed.",
    "Apply the mig role with gpufleet_install_packages on, or put nvidia-ml-py in the node's image.",
)


def cards_from_facts(hardware: GpuReport) -> list[Card]:
    """A GPU that another kernel driver holds is not ours."""
    ours = (gpu for gpu in hardware.managed_devices() if gpu.kernel_driver in (None, NVIDIA))
    return [card_from_facts(gpu) for gpu in ours]


class Driver:
    """Each call gets `timeout` seconds, and none runs past `deadline`. All raise Failure."""

    def __init__(self, timeout: float, deadline: float = math.inf) -> None:
        self._timeout, self._deadline = timeout, deadline

    def cards(self, hardware: GpuReport) -> list[Card]:
        """All of NVIDIA's GPUs. Those that were silent in the survey are not asked again."""
        cards = cards_from_facts(hardware)
        if cards and not hardware.driver.version:
            raise Failure(*hardware.problems)
        answering = [card for card in cards if card.answers]
        read = dict(zip(answering, self._run(answering, NvmlGpu.read))) if answering else {}
        return [read.get(card, card) for card in cards]

    def read(self, card: Card) -> Card:
        found: Card = self._run([card], NvmlGpu.read)[0]
        return found

    def set_mode(self, card: Card, enabled: bool) -> Card:
        """Resets the GPU if the driver has not done so itself. The mode that it returns may still be pending."""
        self._run([card], lambda gpu, _card: gpu.set_mode(enabled))
        card = self.read(card)
        if card.setup.enabled == enabled:
            return card
        # NVML has no function for this. Whether it worked shows in the mode.
        reset = ["nvidia-smi", "--gpu-reset", "-i", card.setup.pci_address]
        process.run(reset, timeout=self._until() - time.monotonic(), env={"PATH": process.SYSTEM_PATH, **os.environ})
        return self.read(card)

    def set_slices(self, card: Card, slices: Sequence[Slice]) -> Card:
        self._run([card], lambda gpu, _card: gpu.set_slices(slices))
        return self.read(card)

    def _until(self) -> float:
        return min(self._deadline, time.monotonic() + self._timeout)

    def _run(self, cards: Sequence[Card], work: Callable[[NvmlGpu, Card], object]) -> list[Any]:
        until = self._until()
        stuck = isolation.stuck_probe(until)
        if stuck:
            raise Failure(problems.describe(Fault("probe_timeout", f"of an earlier run, process {stuck}, is stuck")))
        result = isolation.run(lambda emit: _serve(cards, work, emit), until)
        if result.messages and isinstance(result.messages[-1], Problem):
            raise Failure(result.messages[-1])
        if result.fault:
            gpu = cards[min(len(result.messages), len(cards) - 1)].setup
            message = f"A MIG operation on {gpu.title} {result.fault.detail}."
            raise Failure(
                Problem("mig_failed", message, f"{_KERNEL_LOG} A hung driver needs a reboot.", gpu.pci_address)
            )
        return result.messages


def _serve(cards: Sequence[Card], work: Callable[[NvmlGpu, Card], object], emit: isolation.Emit) -> None:
    """Emits each GPU's result, until a Problem ends the work."""
    nvml = import_pynvml()
    if nvml is None:
        emit(PYNVML_MISSING)
        return
    nvml.nvmlInit()
    for card in cards:
        gpu = NvmlGpu(nvml, card.setup.pci_address)
        try:
            gpu.open()
            emit(work(gpu, card))
        except (nvml.NVMLError, AttributeError) as error:
            remedy = _TOO_OLD if isinstance(error, AttributeError) else _REMEDIES.get(error.value, _KERNEL_LOG)
            message = f"On {card.setup.title}, the driver failed to {gpu.doing}: {error}."
            emit(Problem("mig_failed", message, remedy, card.setup.pci_address))
            return
