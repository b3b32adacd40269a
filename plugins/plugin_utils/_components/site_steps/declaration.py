"""Reads gpufleet_steps."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from ..component import Broken, Settings

STEPS = "gpufleet_steps"
FILE_KEYS = ("tasks", "verify", "undo")
_KEYS = ("name", "revision", *FILE_KEYS, "reboot")
_EXAMPLE = 'Write each like {name: firmware, revision: "2.4", tasks: flash.yml}.'


@dataclass(frozen=True)
class SiteStep:
    name: str
    revision: str
    tasks: str
    verify: str | None = None
    undo: str | None = None
    reboot: bool = False

    def __str__(self) -> str:
        return f"{self.name} {self.revision}"


def declared_steps(settings: Settings) -> list[SiteStep]:
    """Of settings that have passed `broken_steps`."""
    return [
        SiteStep(
            name=step["name"].strip(),
            revision=step["revision"].strip(),
            tasks=step["tasks"],
            verify=step.get("verify") or None,
            undo=step.get("undo") or None,
            reboot=_reboots(step),
        )
        for step in settings[STEPS]
    ]


def broken_steps(settings: Settings) -> Iterator[Broken]:
    steps = settings[STEPS]
    if not isinstance(steps, list) or not all(isinstance(step, Mapping) for step in steps):
        yield STEPS, "must be a list of steps", _EXAMPLE
        return
    for number, step in enumerate(steps, 1):
        which = f"Step {step['name'] if _is_name(step.get('name')) else number} in {STEPS}"
        yield from ((which, complaint, remedy) for complaint, remedy in _faults(step))
    names = Counter(step["name"].strip().lower() for step in steps if _is_name(step.get("name")))
    for name in (name for name, count in names.items() if count > 1):
        yield STEPS, f"has the name {name} more than once", "Give each step a name of its own."


def _faults(step: Mapping[Any, Any]) -> Iterator[tuple[str, str]]:
    for key in (key for key in step if key not in _KEYS):
        yield f"has the unknown key {key!r}", f"Choose from {', '.join(_KEYS)}."
    for key in (key for key in ("name", "revision", "tasks") if step.get(key) in (None, "")):
        yield f"lacks `{key}`", _EXAMPLE
    name, revision = step.get("name"), step.get("revision")
    if name not in (None, "") and not _is_name(name):
        yield f"cannot be named {name!r}", "Use text of at most 60 letters, digits, spaces and the signs . _ -"
    if isinstance(revision, (int, float)):
        remedy = 'Put it in quotes, like "2.10". As a number that would be the same as 2.1.'
        yield f"has a revision that YAML has read as {revision!r}, and not as text", remedy
    elif revision not in (None, "") and not _is_line(revision):
        yield f"cannot have the revision {revision!r}", "Give one line of at most 60 characters."
    for key in (key for key in FILE_KEYS if not isinstance(step.get(key), (str, type(None)))):
        yield f"must have the path of a file in `{key}`", "Put the tasks in a file, and name that."
    try:
        _reboots(step)
    except TypeError:
        yield f"has {step['reboot']!r} in `reboot`", "Give true or false."


def _reboots(step: Mapping[Any, Any]) -> bool:
    return bool(boolean(step.get("reboot") or False))


def _is_name(name: object) -> bool:
    return isinstance(name, str) and re.fullmatch(r"\w[\w. -]{0,59}", name.strip()) is not None


def _is_line(text: object) -> bool:
    return isinstance(text, str) and 0 < len(text.strip()) <= 60 and text.strip().isprintable()
