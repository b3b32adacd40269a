"""The startd_gpu role on a node: the health check. Its configuration is maintenance's to install and roll back."""

from __future__ import annotations

import functools

from .._health import health_report
from .._system import paths
from .footprint import Footprint
from .leftovers import UNITS, Leftovers, Part, Stage, present, stop_units

_KNOBS = (
    "MACHINE_RESOURCE_INVENTORY_GPUs",
    "MACHINE_RESOURCE_GPUs",
    "MACHINE_RESOURCE_NAMES",
    "ENVIRONMENT_FOR_AssignedGPUs",
    "GPU_DISCOVERY_EXTRA",
    "STARTD_DETECT_GPUS",
    "STARTD_ATTRS",
)


def _leftovers(found: Leftovers) -> None:
    units = [*UNITS.glob("timers.target.wants/gpufleet-health@*"), *UNITS.glob("gpufleet-health@.*")]
    # A check that waits for the node's lock would write its files again.
    services = (f"gpufleet-{name}*.service" for name in ("health@", "check-", "burn-in-"))
    stop = functools.partial(stop_units, "gpufleet-health@*.timer", *services)
    found.add_files(Part(Stage.UNITS, "remove the health check", [*sorted(units), *present(paths.HEALTH.parent)], stop))


FOOTPRINT = Footprint(
    "startd_gpu",
    lambda look: {"health": health_report.observe(look.site, look.hardware)},
    top_level=True,
    knobs=_KNOBS,
    leftovers=_leftovers,
)
