"""The shape of the startd_gpu role's variables, and how they relate. Nothing here needs a node."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from ...module_utils._condor.classad import NAME
from ...module_utils._condor.config import config_literal
from ...module_utils._health.health_timer import LONGEST_PERIOD, SHORTEST_PERIOD
from .._components.component import Broken
from .._settings.durations import spelt_out
from . import amounts
from .discovery import GUARD_OWNED_ARGUMENT
from .limits import RUNTIME_VARIABLES

_MOST_SHARERS = 64
_FEWEST_IDLE_CHECKS = 10
_OWNER = r"[A-Za-z0-9_][A-Za-z0-9_.-]*"
_NAMES = {
    "startd_gpu_owner_users": (rf"{_OWNER}(@{_OWNER})?", "alice or alice@example.org"),
    "startd_gpu_owner_groups": (_OWNER, "group_physics"),
}
# ClassAd keywords, and what the startd or the collection sets in every slot.
_RESERVED_ATTRIBUTES = re.compile(
    r"true|false|undefined|error|is|isnt|parent|my|target|name|machine|mytype|myaddress|state|activity|requirements"
    r"|start|rank|slotid|slottype|partitionableslot|dynamicslot|globaljobid|daemonstarttime|draining|offline"
    r"|(total|totalslot|detected|assigned|available|offline)?(cpus|memory|disk|gpus)|gpufleet\w*"
    r"|(startd|machine_resource|slot_type|slot\d+|sec|allow|deny)_\w*",
    re.IGNORECASE,
)


def startd_gpu_rules(values: Mapping[str, Any]) -> Iterator[Broken]:
    if values["startd_gpu_discovery_timeout"] < 1:
        yield "startd_gpu_discovery_timeout", "must be at least 1", "Allow discovery some seconds."
    if not SHORTEST_PERIOD <= values["startd_gpu_health_period"] <= LONGEST_PERIOD:
        yield (
            "startd_gpu_health_period",
            f"must be from {SHORTEST_PERIOD} to {LONGEST_PERIOD} seconds",
            "Give a time like 60s.",
        )
    for argument in values["startd_gpu_discovery_args"] or []:
        if not re.fullmatch(r"[A-Za-z0-9_.,:=/-]+", argument) or GUARD_OWNED_ARGUMENT.fullmatch(argument):
            remedy = "Give one plain word an item. The collection itself chooses the form of the ids and the output."
            yield "startd_gpu_discovery_args", f"cannot hold {argument!r}", remedy
    yield from _policy_rules(values)
    yield from _watching_rules(values)
    yield from attribute_rules(values["startd_gpu_attributes"])


def attribute_rules(attributes: Mapping[Any, Any]) -> Iterator[Broken]:
    seen: dict[str, str] = {}
    for name, value in attributes.items():
        variable = f"startd_gpu_attributes[{name!r}]"
        if not isinstance(name, str) or not re.fullmatch(NAME, name):
            yield variable, "is no attribute name", "Use letters, digits and underscores, and start with a letter."
            continue
        if _RESERVED_ATTRIBUTES.fullmatch(name):
            yield variable, "is a name that HTCondor or the collection uses", "Choose another name."
        if seen.setdefault(name.lower(), name) != name:
            yield variable, f"is the same as {seen[name.lower()]}, since HTCondor ignores case", "Keep one of them."
        try:
            config_literal(value)
        except ValueError as error:
            yield variable, str(error), "Change the value."


def _watching_rules(values: Mapping[str, Any]) -> Iterator[Broken]:
    folder, limit = values["startd_gpu_metrics_dir"], values["startd_gpu_idle_limit"]
    for name in ("startd_gpu_metrics_dir", "startd_gpu_idle_limit"):
        if values[name] and not values["startd_gpu_health"]:
            yield name, "is the health check's work, and startd_gpu_health is false", "Turn that on, or unset this."
    if folder and (not re.fullmatch(r"/[^\0\n]*\S", folder) or folder.endswith(".prom")):
        remedy = "Give the folder that node_exporter has as --collector.textfile.directory."
        yield "startd_gpu_metrics_dir", f"must be the whole path of a folder, not {folder!r}", remedy
    if limit is not None and limit < (shortest := _FEWEST_IDLE_CHECKS * values["startd_gpu_health_period"]):
        complaint = f"is {spelt_out(limit)}, which would hold jobs that are only starting"
        yield (
            "startd_gpu_idle_limit",
            complaint,
            f"Give at least {spelt_out(shortest)}. Unset, no job is held.",
        )
    if limit and values["startd_gpu_monitoring"] is False:
        complaint = "needs HTCondor's GPU monitor, and startd_gpu_monitoring is false"
        yield "startd_gpu_idle_limit", complaint, "Unset one of them."


def _policy_rules(values: Mapping[str, Any]) -> Iterator[Broken]:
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
        elif re.search(r"[,;]", name):
            yield "startd_gpu_exclude", f"has {name!r} as one item", "Give one GPU or model an item, like [T4, A100]."
    if (values["startd_gpu_layout"], values["startd_gpu_admission"]) == ("gpu_and_cpu", "gpu_jobs_only"):
        yield (
            "startd_gpu_admission",
            "is gpu_jobs_only, so the CPU slot of the layout gpu_and_cpu would never run a job",
            "Use the layout partitionable, or admit all jobs.",
        )
    lines = values["startd_gpu_config"]
    if not all(isinstance(line, str) and "\0" not in line for line in (lines if isinstance(lines, list) else [lines])):
        yield "startd_gpu_config", "must be text, or a list of lines", "Quote a line that holds a colon."


def _unreadable(values: Mapping[str, Any], name: str, read: Callable[[str], object], remedy: str) -> Iterator[Broken]:
    try:
        if values[name] is not None:
            read(values[name])
    except ValueError:
        yield name, f"cannot be {values[name]!r}", remedy


def _reserve_rules(values: Mapping[str, Any]) -> Iterator[Broken]:
    for name, has_unit, example in (("cpus", False, "4"), ("memory", True, "16G")):
        remedy = f"Give what each GPU gets, like {example}, or a share of the node, like 50%."
        yield from _unreadable(
            values, f"startd_gpu_reserve_{name}", partial(amounts.reserve, has_unit=has_unit), remedy
        )


def _time_rules(values: Mapping[str, Any]) -> Iterator[Broken]:
    names = ("startd_gpu_grace", *(name for pair in RUNTIME_VARIABLES for name in pair))
    remedy = "Give a time of up to ten years, like 90m, 12h or 7d."
    unreadable = [broken for name in names for broken in _unreadable(values, name, amounts.seconds, remedy)]
    yield from unreadable
    given = {name: amounts.seconds(values[name]) for name in names if values[name] is not None and not unreadable}
    for default, most in RUNTIME_VARIABLES:
        yield from (
            (name, "is zero", "Leave it unset for no limit.") for name in (default, most) if given.get(name) == 0
        )
        if given.get(default, 0) > given.get(most, float("inf")) > 0:
            yield default, f"({spelt_out(given[default])}) is above {most} ({spelt_out(given[most])})", "Lower it."
    if not re.fullmatch(NAME, values["startd_gpu_runtime_attribute"]):
        yield "startd_gpu_runtime_attribute", "is no attribute name", "Give it without the + of a submit file."
