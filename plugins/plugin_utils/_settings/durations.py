"""The variables that hold a length of time, and how a plan says it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from .._policy import amounts
from .._policy.limits import RUNTIME_VARIABLES

NEVER = "never"
EVICT_AFTER = "gpufleet_evict_after"
# These become whole seconds. The others stay text, as a node's stored fingerprint of its variables has them.
IN_SECONDS = (
    "gpufleet_wait",
    "gpufleet_burn_in",
    "audit_probe_timeout",
    "nvidia_driver_boot_timeout",
    "selftest_timeout",
    "startd_gpu_discovery_timeout",
    "startd_gpu_health_period",
    "startd_gpu_idle_limit",
    "gpufleet_idle_after",
)
DURATIONS = (EVICT_AFTER, "startd_gpu_grace", *(name for pair in RUNTIME_VARIABLES for name in pair), *IN_SECONDS)
_LONGEST = 999_999_999
_UNITS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}


def typed_duration(name: str, text: str) -> int | str:
    """Raises ValueError."""
    if name == EVICT_AFTER and text.strip().lower() == NEVER:
        return NEVER
    seconds = amounts.seconds(text, _LONGEST)
    if name in IN_SECONDS:
        return seconds
    return str(seconds) if name == EVICT_AFTER else text


def spelt_out(seconds: int) -> str:
    """Such as "1 day 12 hours"."""
    parts = []
    for unit, size in _UNITS.items():
        count, seconds = divmod(seconds, size)
        if count:
            parts.append(f"{count} {unit}{'' if count == 1 else 's'}")
    return " ".join(parts) or "0 seconds"


def describe_durations(settings: Mapping[str, Any], specs: Mapping[str, Any]) -> Iterator[str]:
    """Those that the site has set. A bare 48 may have been meant as hours, and nothing else would show that."""
    for name in DURATIONS:
        if settings.get(name) not in (None, specs[name].get("default")):
            length = spelt_out(amounts.seconds(str(settings[name]), _LONGEST))
            effect = (
                ". Jobs that still run so long after the node was closed are evicted" if name == EVICT_AFTER else ""
            )
            yield f"{name} is {length}{effect}."
