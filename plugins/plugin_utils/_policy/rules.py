"""The shape of the policy variables, and how they relate. Nothing here needs a node."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from ...module_utils._condor.classad import NAME
from . import amounts
from .limits import RUNTIME_VARIABLES

_MOST_SHARERS = 64
_OWNER = r"[A-Za-z0-9_][A-Za-z0-9_.-]*"
_NAMES = {
    "startd_gpu_owner_users": (rf"{_OWNER}(@{_OWNER})?", "alice or alice@example.org"),
    "startd_gpu_owner_groups": (_OWNER, "group_physics"),
}
_Broken = tuple[str, str, str]


def policy_rules(values: Mapping[str, Any]) -> Iterator[_Broken]:
    yield from _reserve_rules(values)
    yield from _time_rules(values)
    if not 1 <= values["startd_gpu_share"] <= _MOST_SHARERS:
        yield "startd_gpu_share", f"must be from 1 to {_MOST_SHARERS}", "Give the number of jobs for each GPU."
    for name, (pattern, example) in _NAMES.items():
        for owner in values[name]:
            if not re.fullmatch(pattern, owner):
                yield name, f"cannot hold {owner!r}", f"Give one name an item, like {example}."
    for name in values["startd_gpu_exclude"]:
        if not re.search(r"[A-Za-z0-9]", name) or re.fullmatch(r"\d{1,2}|\d+\.0", name):
            remedy = "Give a UUID, a quoted PCI address or a model. An index changes when another GPU is lost."
            yield "startd_gpu_exclude", f"cannot hold {name!r}", remedy
    if (values["startd_gpu_layout"], values["startd_gpu_admission"]) == ("gpu_and_cpu", "gpu_jobs_only"):
        yield (
            "startd_gpu_admission",
            "is gpu_jobs_only, so the CPU slot of the layout gpu_and_cpu would never run a job",
            "Use the layout partitionable, or admit all jobs.",
        )
    lines = values["startd_gpu_config"]
    if not all(isinstance(line, str) and "\0" not in line for line in (lines if isinstance(lines, list) else [lines])):
        yield "startd_gpu_config", "must be text, or a list of lines", "Quote a line that holds a colon."


def _unreadable(values: Mapping[str, Any], name: str, read: Callable[[str], object], remedy: str) -> Iterator[_Broken]:
    try:
        if values[name] is not None:
            read(values[name])
    except ValueError:
        yield name, f"cannot be {values[name]!r}", remedy


def _reserve_rules(values: Mapping[str, Any]) -> Iterator[_Broken]:
    for name, has_unit, example in (("cpus", False, "4"), ("memory", True, "16G")):
        remedy = f"Give what each GPU gets, like {example}, or a share of the node, like 50%."
        yield from _unreadable(
            values, f"startd_gpu_reserve_{name}", partial(amounts.reserve, has_unit=has_unit), remedy
        )


def _time_rules(values: Mapping[str, Any]) -> Iterator[_Broken]:
    names = ("startd_gpu_grace", *(name for pair in RUNTIME_VARIABLES for name in pair))
    remedy = "Give seconds, or a time like 90m, 12h or 7d."
    unreadable = [broken for name in names for broken in _unreadable(values, name, amounts.seconds, remedy)]
    yield from unreadable
    given = {name: amounts.seconds(values[name]) for name in names if values[name] is not None and not unreadable}
    for default, most in RUNTIME_VARIABLES:
        yield from (
            (name, "is zero", "Leave it unset for no limit.") for name in (default, most) if given.get(name) == 0
        )
        if given.get(default, 0) > given.get(most, float("inf")) > 0:
            yield default, f"({given[default]} s) is above {most} ({given[most]} s)", "Lower it."
    if not re.fullmatch(NAME, values["startd_gpu_runtime_attribute"]):
        yield "startd_gpu_runtime_attribute", "is no attribute name", "Give it without the + of a submit file."
