"""The variables that say how a rollout is paced."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ...module_utils._system.errors import Failure, Problem
from .._settings.moments import read_moment, unreadable_moment
from .._settings.window import WINDOW, read_window, unreadable_window
from .names import name_list

FILL, MAX_IDLE_GPUS = "gpufleet_fill", "gpufleet_max_idle_gpus"
DEADLINE, BUDGET_BY = "gpufleet_deadline", "gpufleet_budget_by"


@dataclass(frozen=True)
class Terms:
    """As one host has them."""

    fill: bool = False
    max_idle_gpus: str | None = None
    deadline: str | None = None
    window: str | None = None
    budget_by: str | None = None

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Terms:
        return cls(*(settings[name] for name in (FILL, MAX_IDLE_GPUS, DEADLINE, WINDOW, BUDGET_BY)))


def broken_terms(settings: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
    yield from unreadable_moment(settings, DEADLINE)
    yield from unreadable_window(settings)
    if not (settings["startd_gpu_runtime_default"] or settings["startd_gpu_runtime_max"]):
        remedy = "Set startd_gpu_runtime_default or startd_gpu_runtime_max, which docs/reference/policies.md explains."
        for name in (FILL, DEADLINE):
            if settings[name]:
                yield name, "goes with time limits for jobs, and no time limit is enforced", remedy


def common_terms(by_host: Mapping[str, Terms]) -> Terms:
    """Those that must be the same on all hosts. Raises Failure."""
    found = {}
    for name in ("deadline", "window", "budget_by"):
        hosts = {getattr(terms, name): host for host, terms in by_host.items()}
        if len(hosts) > 1:
            values = " and ".join(
                f"{'unset' if value is None else repr(value)} on {host}" for value, host in hosts.items()
            )
            remedy = "Give all hosts the same value, or change each group in a run of its own with gpufleet_hosts."
            raise Failure(Problem("bad_variable", f"gpufleet_{name} is {values}.", remedy))
        found[name] = next(iter(hosts), None)
    return Terms(**found)  # type: ignore[arg-type]


def how_read(terms: Terms) -> list[str]:
    lines = [f"{WINDOW} is {read_window(terms.window)}."] if terms.window else []
    if terms.deadline:
        moment = read_moment(terms.deadline)
        lines.append(f"{DEADLINE} {'is' if moment.has_zone else 'has no time zone, and is read as'} {moment}.")
    return lines


def groups_of(hosts: list[str], name: str, hostvars: Mapping[str, Mapping[str, Any]]) -> dict[str, str]:
    """Each host's value of that variable. Raises Failure."""
    values = {host: hostvars[host].get(name) for host in hosts}
    lacking = [
        host for host, value in values.items() if not isinstance(value, (str, int, float)) or not str(value).strip()
    ]
    if lacking:
        message = f"{BUDGET_BY} is {name}, but that variable is not set to one value for {name_list(lacking)}."
        raise Failure(
            Problem("bad_variable", message, f"Set {name} in the inventory for every host in gpufleet_hosts.")
        )
    # Rack 7 and rack "7", or A1 and a1, are surely the same.
    return {host: str(value).strip().lower() for host, value in values.items()}
