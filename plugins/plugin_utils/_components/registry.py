"""The components of a node, in the order in which they are planned and applied. No other place lists them."""

from __future__ import annotations

import importlib
from collections.abc import Collection

from .component import Component

# Each of these modules has a COMPONENT.
_MODULES = (
    "htcondor",
    "nvidia_driver.plan",
    "mig",
    "startd_gpu",
    "containers.runtime",
    "containers.wrappers",
)
COMPONENTS: list[Component] = [importlib.import_module(f".{name}", __package__).COMPONENT for name in _MODULES]


def in_order(wanted: Collection[str] | None) -> list[str]:
    """None wants them all."""
    return [component.name for component in COMPONENTS if wanted is None or component.name in wanted]
