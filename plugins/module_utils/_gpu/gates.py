"""The five gates between a card in its socket and a job that runs on it."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from .._selftest.selftest_record import FAILED, PASSED, SelftestResult
from .model import Device, GpuReport

BUS = "bus"
DRIVER = "driver"
DISCOVERED = "discovered"
ADVERTISED = "advertised"
TESTED = "tested"
GATES = (BUS, DRIVER, DISCOVERED, ADVERTISED, TESTED)


def names_of(device: Device) -> set[str]:
    return {uuid for uuid in (device.uuid, *(instance.uuid for instance in device.mig.instances)) if uuid}


def gates_of(
    device: Device,
    hardware: GpuReport,
    discovered: Collection[str] | None,
    advertised: Collection[str] | None,
    tests: Sequence[SelftestResult],
) -> dict[str, bool | None]:
    """What each gate shows by itself, or None. A card in MIG mode passes a gate when all of its instances do."""
    # The kernel module remembers a card that has left the bus, but only the bus knows its PCI id.
    on_bus = bool(device.pci_id or device.healthy)
    if not device.is_managed or any(found.code == "probe_unavailable" for found in hardware.problems):
        return {**dict.fromkeys(GATES), BUS: on_bus}
    ids = set(device.usable_ids()) or names_of(device)

    def shown_by(gate: Collection[str] | None) -> bool | None:
        return ids.issubset(gate) if ids and gate is not None else None

    results = [test for test in tests if test.gpu in ids]
    failed = any(test.status == FAILED for test in results)
    passed = {test.gpu for test in results if test.status == PASSED}
    return {
        BUS: on_bus,
        DRIVER: bool(device.usable_ids()),
        DISCOVERED: shown_by(discovered),
        ADVERTISED: shown_by(advertised),
        TESTED: False if failed else shown_by(passed) or None,
    }
