"""One node's answer, as the sets of GPU ids that each gate shows."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from ...module_utils._condor import inventory_source
from ...module_utils._gpu.model import Device, GpuReport
from ...module_utils._health.gpu_record import Card
from ...module_utils._inspect.startd_model import GpuId, StartdReport
from ...module_utils._selftest.selftest_record import SelftestResult
from ...module_utils._system.errors import Problem

_MOST_NAMED = 8


@dataclass(frozen=True)
class Evidence:
    """The fields are the result of startd_info. A set is None where the node could not tell."""

    gpu: GpuReport
    startd: StartdReport

    @cached_property
    def discovered(self) -> set[str] | None:
        if not self.startd.installed:
            return set()
        discovery = self.startd.discovery
        return None if discovery is None or discovery.gpus is None else uuids(discovery.gpus)

    @cached_property
    def advertised(self) -> set[str] | None:
        """What the pool is offered, which is nothing if the collector does not list the startd."""
        ad = self.startd.ad
        if ad is None:
            return None if self.startd.running else set()
        return set() if ad.in_collector is False else uuids(ad.advertised)

    @cached_property
    def offline(self) -> set[str]:
        configured, ad = uuids(self.startd.configured_offline), self.startd.ad
        return (configured - uuids(ad.advertised)) | uuids(ad.offline) if ad else configured

    @cached_property
    def excluded(self) -> set[str]:
        return set(self.startd.discovery.excluded if self.startd.discovery else ())

    @cached_property
    def tests(self) -> list[SelftestResult]:
        """A result under another driver says nothing about this one."""
        record = self.startd.selftest
        return record.results if record and record.driver_version == self.gpu.driver.version else []

    @property
    def disabled(self) -> bool:
        return self.startd.discovery is not None and self.startd.discovery.source == inventory_source.DISABLED

    @cached_property
    def vanished(self) -> list[Card]:
        """The cards that only the node's memory still knows."""
        return [card for card in self.startd.cards if card.device_in(self.gpu) is None]

    def card(self, device: Device) -> Card | None:
        return next((card for card in self.startd.cards if card.device_in(self.gpu) is device), None)

    def problem(self, *codes: str) -> Problem | None:
        """The first of these that startd_info reported."""
        return next((found for code in codes for found in self.startd.problems if found.code == code), None)


def uuids(gpus: Iterable[GpuId]) -> set[str]:
    return {gpu.uuid for gpu in gpus if gpu.uuid}


def some_of(names: Iterable[str]) -> str:
    ordered = sorted(names)
    rest = f" and {len(ordered) - _MOST_NAMED} more" if len(ordered) > _MOST_NAMED else ""
    return ", ".join(ordered[:_MOST_NAMED]) + rest
