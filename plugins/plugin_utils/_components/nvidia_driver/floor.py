"""nvidia_driver_minimum_version: the lowest version that a node may have, for each branch."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ....module_utils._packages.model import version_key
from ....module_utils._system.errors import Problem

_NAME = "nvidia_driver_minimum_version"
_EXAMPLE = 'List one whole version for each branch, such as ["580.95.05", "570.195.03"].'


def floor_of(version: str, settings: Mapping[str, Any]) -> str | None:
    """For the branch of that version."""
    return next((floor for floor in _items(settings[_NAME]) if _branch(floor) == _branch(version)), None)


def missed_floor(version: str, settings: Mapping[str, Any]) -> str | None:
    """The floor that a whole version is below, if there is one."""
    floor = floor_of(version, settings)
    return floor if floor and version_key(version) < version_key(floor) else None


def below_floor(version: str, floor: str) -> Problem:
    message = f"Driver {version} is below the minimum for its branch, {floor}, and cannot be upgraded here."
    return Problem("driver_below_minimum", message, f"Mend what follows, or bring the driver to {floor} yourself.")


def unjudged_branch(version: str, settings: Mapping[str, Any]) -> Iterator[Problem]:
    """A bulletin leaves out the branches that get no more fixes, so silence would look like safety."""
    if _items(settings[_NAME]) and not floor_of(version, settings):
        yield Problem(
            "driver_no_minimum",
            f"{_NAME} has no version of branch {_branch(version)}, so it does not cover this node's driver.",
            "Add one. If NVIDIA no longer mends that branch, move the node to another with nvidia_driver_version.",
        )


def floor_rules(values: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
    floors: dict[int, str] = {}
    for item in _items(values[_NAME]):
        if isinstance(item, float):
            yield _NAME, f"has the number {item}, and YAML drops the last zeros of a number", "Put it in quotes."
        elif not isinstance(item, str) or not re.fullmatch(r"[1-9][0-9]{2}(\.[0-9]{1,4}){1,2}", item):
            yield _NAME, f"cannot hold {item!r}", _EXAMPLE
        elif version_key(other := floors.setdefault(_branch(item), item)) != version_key(item):
            higher = max(item, other, key=version_key)
            yield _NAME, f"has both {other} and {item} for one branch", f"Keep the higher, {higher}."
    asked = version_key(values["nvidia_driver_version"] or "")
    floor = floors.get(asked[0]) if asked else None
    # What is asked for may be only the start of a version.
    if floor and asked < version_key(floor)[: len(asked)]:
        complaint = f"is {values['nvidia_driver_version']}, which is below {floor} in {_NAME}"
        yield "nvidia_driver_version", complaint, f'Ask for "{floor}" or later, or for the branch, {asked[0]}.'


def _items(given: Any) -> list[Any]:
    """A survey gives text, with whatever between the versions."""
    entries = given if isinstance(given, list) else [given]
    return [item for one in entries for item in (re.findall(r"[^][,;\s\"']+", one) if isinstance(one, str) else [one])]


def _branch(version: str) -> int:
    return version_key(version)[0]
