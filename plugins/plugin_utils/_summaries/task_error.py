"""Puts the failure of one of the site's own tasks into one line."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils._system.process import excerpt

_LONGEST = 600
_LAST_LINES = 4


def describe_task_error(result: Mapping[str, Any], task: Mapping[str, Any]) -> str:
    name = excerpt(str(task.get("name") or task.get("action") or "unnamed"), 100)
    # Ansible hands a rescue the result as it was before it is censored, and this goes into the machine ad.
    if task.get("no_log") or result.get("_ansible_no_log"):
        return f"The task '{name}' failed, and no_log hides why."
    said = excerpt(" ".join(dict.fromkeys(_words(result))), _LONGEST).rstrip(".")
    return f"The task '{name}' failed: {said or 'its failed_when was true'}."


def _words(result: Mapping[str, Any]) -> Iterator[str]:
    items = [item for item in result.get("results") or () if isinstance(item, Mapping) and item.get("failed")]
    if items:
        yield from _words(items[0])
        return
    output = str(result.get("stderr") or result.get("module_stderr") or result.get("stdout") or "")
    yield from filter(None, (str(result.get("msg") or ""), *output.strip().splitlines()[-_LAST_LINES:]))
