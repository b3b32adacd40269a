"""The os_updates role on a node. All that it stores goes with the collection's state."""

from __future__ import annotations

from .._patching import updates
from .footprint import Footprint

FOOTPRINT = Footprint(
    "os_updates",
    observe=lambda _look: updates.observe(),
    apply=updates.fetch,
    apply_locks=False,
    apply_idle=updates.install,
)
