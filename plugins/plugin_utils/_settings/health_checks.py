"""Reads startd_gpu_health_checks."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils._health.care_settings import SiteCheck
from .._policy import amounts

CHECKS = "startd_gpu_health_checks"
_KEYS = ("name", "command", "scope", "timeout", "every")
_DEFAULT_TIMEOUT = 30
_EXAMPLE = "Write each as {name: scratch, command: mountpoint /scratch}. It may also have scope, timeout and every."


def declared_checks(settings: Mapping[str, Any]) -> list[SiteCheck]:
    """Of settings that have passed `broken_checks`."""
    return [_read(entry, settings["startd_gpu_health_period"]) for entry in settings[CHECKS]]


def broken_checks(settings: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
    entries, names = settings[CHECKS], set()
    if not isinstance(entries, list) or not all(isinstance(entry, Mapping) for entry in entries):
        yield CHECKS, "must be a list of checks", _EXAMPLE
        return
    for number, entry in enumerate(entries, 1):
        try:
            name = _read(entry, 1).name
        except ValueError as complaint:
            yield f"Check {number} in {CHECKS}", str(complaint), _EXAMPLE
            continue
        if name in names:
            yield CHECKS, f"has two checks named {name}", "Give each a name of its own."
        names.add(name)
    if entries and not settings["startd_gpu_health"]:
        yield CHECKS, "runs with the health check, which is off", "Set startd_gpu_health to true, or remove the checks."


def _read(entry: Mapping[str, Any], period: int) -> SiteCheck:
    if unknown := [str(key) for key in entry if key not in _KEYS]:
        raise ValueError(f"has the unknown key {unknown[0]!r}")
    name, command = str(entry.get("name") or "").strip(), entry.get("command")
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,39}", name, re.ASCII):
        raise ValueError("needs a name of up to 40 letters, digits and the signs . _ -")
    command = shlex.join(map(str, command)) if isinstance(command, list) else command
    if not isinstance(command, str) or not command.strip() or "\0" in command:
        raise ValueError("needs a command, as text or as a list of words")
    scope = str(entry.get("scope") or "node").strip().lower()
    if scope not in ("node", "gpu"):
        raise ValueError(f"has the scope {scope!r}, which must be node or gpu")
    timeout, every = _seconds(entry, "timeout", _DEFAULT_TIMEOUT), _seconds(entry, "every", period)
    return SiteCheck(name, command.replace("\r\n", "\n"), scope == "gpu", timeout, every)


def _seconds(entry: Mapping[str, Any], key: str, default: int) -> int:
    try:
        seconds = default if entry.get(key) is None else amounts.seconds(str(entry[key]))
    except ValueError:
        seconds = 0
    if seconds < 1:
        raise ValueError(f"has {entry[key]!r} for {key}, which must be a length of time such as 90 or 5m")
    return seconds
