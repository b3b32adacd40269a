"""How long a job may run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from . import amounts

RUNTIME_VARIABLES = (
    ("startd_gpu_runtime_default", "startd_gpu_runtime_max"),
    ("startd_gpu_interactive_runtime_default", "startd_gpu_interactive_runtime_max"),
)


@dataclass(frozen=True)
class Limit:
    """In seconds. None is no limit."""

    default: int | None
    most: int | None


@dataclass(frozen=True)
class Limits:
    attribute: str
    batch: Limit
    interactive: Limit


def plan_limits(settings: Mapping[str, Any]) -> Limits | None:
    (default, most), (interactive_default, interactive_most) = (
        [settings[name] and amounts.seconds(settings[name]) for name in pair] for pair in RUNTIME_VARIABLES
    )
    if not (default or most or interactive_default or interactive_most):
        return None
    return Limits(
        settings["startd_gpu_runtime_attribute"],
        _limit(default, most),
        _limit(interactive_default or default, interactive_most or (most and max(most, interactive_default or 0))),
    )


def _limit(default: int | None, most: int | None) -> Limit:
    return Limit(min(default, most) if default and most else default or most, most)
