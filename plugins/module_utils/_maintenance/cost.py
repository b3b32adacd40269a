"""Decides what it takes to get from the running startd to the target. Touches nothing."""

from __future__ import annotations

from collections.abc import Sequence

from .._condor import attributes, runtimes
from .._condor.gpu_ids import resolve_all
from .._condor.startd import Startd
from .._health.offline import is_loaded
from .._protocol.report import COSTS, NONE, RECONFIG, RESTART, Change
from .state import State
from .target import Target


def total(changes: Sequence[Change]) -> str:
    return max((change.cost for change in changes), key=COSTS.index, default=NONE)


def advertised_gpus(startd: Startd | None, target: Target) -> set[str]:
    return resolve_all(startd.advertised_gpus, target.hardware, startd.properties) if startd else set()


def describe_difference(advertised: set[str], expected: set[str]) -> str:
    parts = (("lacks", expected - advertised), ("should not have", advertised - expected))
    return " and ".join(f"{verb} {', '.join(sorted(ids))}" for verb, ids in parts if ids)


def owed_changes(target: Target, startd: Startd | None, state: State) -> list[Change]:
    """Derived from what the startd says of itself, never from what a run has done."""
    if startd is None or not startd.slots:
        return [Change(RESTART, "restart the startd, which has no slots" if startd else "start the startd")]
    changes = []
    if any(slot.restart_may_mend for slot in startd.broken_slots):
        changes.append(Change(RESTART, "mend the broken slots"))
    if state.rollback is not None:
        changes.append(Change(RESTART, "finish a restart that was interrupted"))
    reconfigured = startd.machine.get(attributes.CONFIGURED_WITH) == target.stamp
    knows_outages = is_loaded(target.cards, startd)
    if target.guard:
        changes += _gpu_changes(target, startd, reconfigured and knows_outages)
    elif state.closure:
        lost = set(state.closure.served) & target.expected_gpus - advertised_gpus(startd, target)
        changes += [Change(RESTART, f"bring back {', '.join(sorted(lost))}")] if lost else []
    if target.files and not reconfigured:
        changes.append(Change(RECONFIG, "load the changed settings"))
    if target.files and not knows_outages:
        changes.append(Change(RECONFIG, "load the list of GPUs that are out of service"))
    undetected = runtimes.undetected(target.attributes, startd.machine)
    if undetected:
        changes.append(Change(RECONFIG, f"have the startd detect {' and '.join(undetected)}"))
    elif reconfigured and (missing := target.attributes_missing_from(startd.machine)):
        changes.append(Change(RECONFIG, f"advertise {', '.join(missing)}"))
    return changes


def _gpu_changes(target: Target, startd: Startd, reconfigured: bool) -> list[Change]:
    started_with = startd.machine.get(attributes.STARTED_WITH)
    if started_with is None:
        return [Change(RESTART, "have the startd get its list of GPUs from gpufleet-discovery")]
    if started_with != target.config.startup_fingerprint():
        return [Change(RESTART, "load the changed GPU inventory or slot settings")]
    advertised, expected = advertised_gpus(startd, target), target.expected_gpus
    offline = target.offline_gpus | resolve_all(startd.offline_gpus, target.hardware)
    # A reconfig moves GPUs in and out of service, except those that were offline when the startd started.
    if advertised == expected or (not reconfigured and advertised ^ expected <= offline):
        return []
    return [Change(RESTART, f"correct the machine ad, which {describe_difference(advertised, expected)}")]
