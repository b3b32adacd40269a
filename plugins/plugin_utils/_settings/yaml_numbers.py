"""Finds the numbers that YAML has read as something other than what was typed."""

from __future__ import annotations

import importlib
import linecache
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ansible.module_utils.common.yaml import yaml_load

from .._components.component import Broken
from .durations import DURATIONS, spelt_out

# The versions that cannot have lost a last zero: HTCondor's second number has up to two digits, and NVIDIA's three.
_WHOLE_VERSIONS = {
    "htcondor_series": r"\d+\.(0|\d\d)",
    "htcondor_package_version": r"\d+\.(0|\d\d)",
    "nvidia_driver_version": r"\d+\.\d{3}",
}
# The kernel reads 0660 as YAML does.
_OCTAL_IS_MEANT = ("nvidia_driver_parameters",)

try:
    _ORIGIN: Any = importlib.import_module("ansible._internal._datatag._tags").Origin
except (ImportError, AttributeError):
    # Only from 2.19 does ansible-core note where a number stands, and it has no public way to ask.
    _ORIGIN = None


def misread_numbers(name: str, given: object, is_text: bool) -> Iterator[Broken]:
    """Looks into lists and mappings too. With `is_text` the variable holds names, in which every digit counts."""
    for number in _numbers(given):
        typed = _as_typed(number)
        is_version = isinstance(number, float) and name in _WHOLE_VERSIONS
        if typed == str(number):
            continue
        if typed and name in DURATIONS:
            yield from _misread_duration(name, typed, int(number))
        elif typed and (is_version or is_text or _has_another_base(name, typed, number)):
            yield name, f"has {typed}, which YAML reads as the number {number}", f'Put it in quotes: "{typed}".'
        elif is_version and not re.fullmatch(_WHOLE_VERSIONS[name], str(number)):
            complaint = f"is the number {number}, which is also how YAML reads {number}0"
            yield name, complaint, f'Put it in quotes: "{number}" or "{number}0".'


def _misread_duration(name: str, typed: str, seconds: int) -> Iterator[Broken]:
    """YAML reads 48:00:00 as it is meant."""
    if not re.fullmatch(r"\d+:\d+:\d+", typed) and _has_another_base(name, typed, seconds):
        yield name, f"is {typed}, which YAML reads as {spelt_out(seconds)}", "Give it a unit, like 90s, 30m or 48h."


def _has_another_base(name: str, typed: str, number: float) -> bool:
    is_octal = re.fullmatch(r"0[0-7]+", typed) and int(typed) != number
    return ":" in typed or bool(is_octal and name not in _OCTAL_IS_MEANT)


def _numbers(value: object) -> Iterator[float]:
    if isinstance(value, (int, float)) and not isinstance(value, bool):
        yield value
    elif isinstance(value, (list, tuple, Mapping)):
        for part in [*value, *value.values()] if isinstance(value, Mapping) else value:
            yield from _numbers(part)


def _as_typed(number: float) -> str | None:
    """None unless it comes from a YAML file that is not in a vault."""
    origin = _ORIGIN and _ORIGIN.get_tag(number)
    if not (origin and origin.path and origin.line_num and origin.col_num):
        return None
    line = linecache.getline(origin.path, origin.line_num)
    found = re.match(r"(?:&\S+\s+)?([0-9][0-9a-fx_]*(?::[0-9]+)*(?:\.[0-9]*)?)", line[origin.col_num - 1 :])
    return found[1] if found and yaml_load(found[1]) == number else None
