"""Finds the MIG slices that a reload of the driver or a reboot would destroy for good."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils._gpu.model import Device
from ...module_utils._mig import declaration, planning
from ...module_utils._mig.driver import cards_from_facts
from ...module_utils._protocol.observation import Observation
from ...module_utils._system.errors import Failure, Problem


def slices_at_risk(node: Observation, layout: Mapping[Any, Any], applies: bool, cause: str) -> Iterator[Problem]:
    """A GPU is safe if this run gives it a layout, or if the node has its very slices on record.

    `applies` says whether the mig role is in the run. `cause` starts the message.
    """
    cards = cards_from_facts(node.gpu)
    try:
        rules = planning.rules_in_force(declaration.parse(layout), cards)
    except Failure as failure:
        yield from failure.problems
        return
    devices = {device.pci_address: device for device in node.gpu.devices}
    for card in (card for card in cards if card.setup.slices):
        address, rule = card.setup.pci_address, rules[card.setup.pci_address]
        is_declared = rule is not None and rule.layout is not None
        is_recorded = node.mig.recorded_layouts.get(address) == card.setup.layout
        # The rule `unmanaged` takes a GPU off the record.
        is_safe = is_declared if rule and applies else is_recorded
        if is_safe:
            continue
        if is_declared:
            why, remedy = "this run does not apply mig_layout", "Run the mig role first, or have it in gpufleet_roles."
        else:
            why = "mig_layout leaves it unmanaged" if rule else "mig_layout declares none for it"
            entry = f'{{"{address}": {{{_whole_slices(devices[address])}}}}}'
            remedy = f"Declare that GPU off, or have its slices made again by adding to mig_layout: {entry}"
        message = f"{cause} destroys the MIG slices of {card.setup.title}, and {why}."
        yield Problem("mig_slices_at_risk", message, remedy, address)


def _whole_slices(device: Device) -> str:
    """A slice that is split, such as 1c.3g.20gb, is listed once for each part, and can be declared only whole."""
    slices = {
        (one.gpu_instance_id if parts else f"whole {position}"): profile
        for position, one in enumerate(device.mig.instances)
        for profile, parts in [re.subn(r"^\dc\.", "", str(one.profile))]
    }
    return ", ".join(f"{profile}: {count}" for profile, count in Counter(slices.values()).items())
