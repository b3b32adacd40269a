"""Which of a node's GPUs jobs get. Lost and offline cards count, so that a fault changes no configuration."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ...module_utils._condor.gpu_ids import abbreviates
from ...module_utils._condor.slot_groups import group_name
from ...module_utils._gpu.model import GpuReport
from ...module_utils._gpu.text import words
from ...module_utils._health.gpu_names import Gpu, find_gpu, is_id
from ...module_utils._health.gpu_record import Card
from ...module_utils._system.errors import Failure, Problem


@dataclass(frozen=True)
class Offer:
    # UUIDs of cards and MIG slices. PCI addresses can shift, so they stand only where given or where no UUID is known.
    excluded: list[str]
    # The number of GPUs or slices of each model.
    models: dict[str, int]
    in_service: int

    @property
    def count(self) -> int:
        return sum(self.models.values())


def plan_offer(cards: Sequence[Card], names: Sequence[str], out: Collection[str] = ()) -> Offer:
    """Raises Failure for an id that no GPU has. A model that the node lacks is passed over.

    `out` has the ids that the site lists as offline, and the addresses of faulty cards.
    """
    excluded = {_key(gpu, name) for name in names for gpu in _named(name, cards)}
    models: Counter[str] = Counter()
    in_service = 0
    for card in cards:
        if not {card.pci_address, card.uuid} & excluded:
            units = [unit for unit in [*card.instances] or [""] if unit not in excluded]
            models[group_name(card.model, bool(card.instances))] += len(units)
            in_service += sum(not _is_out(card, unit, out) for unit in units)
    return Offer(sorted(excluded - {""}), dict(sorted((+models).items())), in_service)


def _is_out(card: Card, instance: str, out: Collection[str]) -> bool:
    listed = card.pci_address in out or any(abbreviates(name, instance or card.uuid or "") for name in out)
    return listed or bool(card.outage() or card.outage(instance))


def _key(gpu: Gpu, name: str) -> str:
    return gpu.instance or (":" not in name and gpu.card.uuid) or gpu.card.pci_address or ""


def _named(name: str, cards: Sequence[Card]) -> list[Gpu]:
    of_model = [Gpu(card) for card in cards if set(words(name)) <= set(words(card.model or ""))]
    if of_model or not (is_id(name) or re.fullmatch(r"\d{10,}", name)):
        return of_model
    try:
        return [find_gpu(name, cards, GpuReport())]
    except Failure as failure:
        (cause,) = failure.problems
        remedy = "Correct it. An id belongs in the variables of the one host that has the GPU."
        raise Failure(Problem(cause.code, f"startd_gpu_exclude: {cause.message}", remedy)) from failure
