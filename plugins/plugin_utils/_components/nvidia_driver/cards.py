"""Which of a node's cards have a say in its driver, and which of them need one that we do not install."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ....module_utils._driver.setup import NOUVEAU_MODULES
from ....module_utils._gpu.model import Device, GpuReport
from ....module_utils._protocol.observation import Observation
from ....module_utils._system.errors import Failure, Problem
from ..._policy.gpus import plan_offer
from .choice import Cards

# No source has compute-only packages of an earlier one.
_OLDEST_BRANCH = 470


@dataclass(frozen=True)
class NodeCards:
    """A card that is bound to vfio-pci belongs to a virtual machine, and is in neither list."""

    for_jobs: list[Device]
    set_aside: list[Device]

    @classmethod
    def of(cls, node: Observation, settings: Mapping[str, Any]) -> NodeCards:
        excluded: set[str | None] = set()
        for name in settings["startd_gpu_exclude"]:
            # A card tells its UUID only once it has a driver. After that, startd_gpu refuses an id that fits none.
            with contextlib.suppress(Failure):
                excluded.update(plan_offer(node.cards, [name]).excluded)
        # A card that does not answer is known by its UUID only from the record.
        excluded.update(card.pci_address for card in node.cards if card.uuid in excluded)
        cards = [
            device
            for device in node.gpu.managed_devices()
            if device.pci_id and device.kernel_driver in (None, "nvidia", *NOUVEAU_MODULES)
        ]
        set_aside = [card for card in cards if card.pci_address in excluded]
        return cls([card for card in cards if card not in set_aside], set_aside)

    def are_well(self, gpu: GpuReport) -> bool:
        """Whether the node's status would be ok without the cards that are set aside."""
        ignored = {card.pci_address for card in self.set_aside}
        blamed = {problem.device for problem in gpu.problems}
        return gpu.status == "ok" or (gpu.status == "degraded" and bool(blamed) and blamed <= ignored)

    def left_without_driver(self, branch: int, modules: str) -> Iterator[Problem]:
        for card in self.set_aside:
            objections = Cards.of([card]).objections(branch, modules)
            if card.healthy and objections:
                yield Problem(
                    "excluded_gpu_loses_driver",
                    f"The excluded GPU {card.pci_address} will stop working: {'; '.join(objections)}.",
                    "If it is still needed, set nvidia_driver_version and nvidia_driver_modules to a driver for it.",
                    card.pci_address,
                )


def refuse_other_drivers(cards: Sequence[Device], vgpus: Sequence[str]) -> None:
    """Raises Failure for the cards that no driver of ours can drive."""
    problems = [problem for card in cards for problem in _needs_other_driver(card, vgpus)]
    if problems:
        raise Failure(*problems)


def _needs_other_driver(card: Device, vgpus: Sequence[str]) -> Iterator[Problem]:
    address, last_branch = card.pci_address, Cards.of([card]).last_branch
    title = f"GPU {address} ({card.name or card.pci_id})"
    if address in vgpus:
        yield Problem(
            "driver_impossible",
            f"{title} is a vGPU. It needs NVIDIA's vGPU guest driver (GRID), which the collection does not install.",
            "Install the guest driver that goes with the host's vGPU manager, and its licence; it is then kept. "
            "NVIDIA's licensing portal or your cloud provider has it. Or pass the whole card through.",
            address,
        )
    elif last_branch < _OLDEST_BRANCH:
        yield Problem(
            "driver_impossible",
            f"{title} needs NVIDIA's legacy driver, branch {last_branch} or earlier, which the collection does not "
            "install.",
            f'If no job needs the card, set it aside: startd_gpu_exclude: ["{address}"]',
            address,
        )
