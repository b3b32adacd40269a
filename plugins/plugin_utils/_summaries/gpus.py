"""A host's GPU facts in a few lines."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._system.errors import Problem


def summarise_gpus(facts: Mapping[str, Any]) -> list[str]:
    if not facts["devices"]:
        return ["This host has no GPU.", *_problems(facts)]
    head = f"Status: {facts['status']}. Driver: {facts['driver']['version'] or 'none answers'}."
    return [head, *map(_device, facts["devices"]), *_problems(facts)]


def _device(device: Mapping[str, Any]) -> str:
    details = [
        device["name"] or f"{device['vendor']} GPU",
        device["uuid"],
        device["memory_mib"] and f"{device['memory_mib']} MiB",
        device["mig"]["enabled"] and f"{len(device['mig']['instances'])} MIG slices",
        device["healthy"] is False and "NOT HEALTHY",
    ]
    return f"{device['pci_address']}: {', '.join(str(detail) for detail in details if detail)}"


def _problems(facts: Mapping[str, Any]) -> list[str]:
    return [str(Problem(**problem)) for problem in facts["problems"]]
