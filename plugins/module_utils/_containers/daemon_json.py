"""Merges settings into Docker's daemon.json, which stays the site's file. Touches nothing."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from .._system.errors import Failure, Problem

PATH = "/etc/docker/daemon.json"
_SPEC_FOLDERS = ("/var/run/cdi", "/run/cdi")


def reads_our_spec(folders: Sequence[str]) -> bool:
    return any(str(folder).rstrip("/") in _SPEC_FOLDERS for folder in folders)


def merged_text(current: str | None, settings: Mapping[str, Any]) -> str | None:
    """The new text, or None if the file already says it all, however it is laid out."""
    before = _parse(current)
    after = _merge(_merge(before, settings), {"features": {"cdi": True}})
    folders = after.get("cdi-spec-dirs")
    if isinstance(folders, list) and not reads_our_spec(folders):
        after["cdi-spec-dirs"] = [*folders, _SPEC_FOLDERS[0]]
    return None if after == before else json.dumps(after, indent=2, ensure_ascii=False) + "\n"


def unmerged_text(current: str | None, original: str | None, written: str) -> str | None:
    """Takes back the change from `original` to `written`, and keeps the site's later ones. None is no file."""
    if current is None:
        return None
    now, before = _parse(current), _parse(original)
    after = _unmerge(now, before, _parse(written))
    if after == now:
        return current
    return original if after == before else json.dumps(after, indent=2, ensure_ascii=False) + "\n"


def _unmerge(now: Mapping[str, Any], before: Mapping[str, Any], written: Mapping[str, Any]) -> dict[str, Any]:
    kept = dict(now)
    for key in now.keys() & written.keys():
        if now[key] == written[key] and key in before:
            kept[key] = before[key]
        elif now[key] == written[key]:
            del kept[key]
        elif all(isinstance(value, Mapping) for value in (now[key], written[key], before.get(key, {}))):
            kept[key] = _unmerge(now[key], before.get(key, {}), written[key])
    return kept


def _parse(text: str | None) -> dict[str, Any]:
    try:
        # Docker accepts an empty file, and a byte order mark.
        parsed = json.loads((text or "").lstrip("\ufeff").strip() or "{}")
    except ValueError as error:
        raise _invalid(f"is not valid JSON ({error})") from error
    if not isinstance(parsed, dict):
        raise _invalid("does not hold a JSON object")
    return parsed


def _merge(base: Mapping[str, Any], wanted: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in wanted.items():
        both = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = _merge(merged[key], value) if both else value
    return merged


def _invalid(what: str) -> Failure:
    message = f"{PATH} {what}, and was left as it is."
    return Failure(Problem("daemon_json_invalid", message, "Correct it. Until then Docker would not start again."))


def diff(before: str | None, after: str | None) -> dict[str, str]:
    """Only the settings that differ, and no password in a URL: the file may hold a proxy's."""
    old, new = _readable(before), _readable(after)
    differing = [key for key in {**old, **new} if old.get(key) != new.get(key)]
    shown = (json.dumps({key: one[key] for key in differing if key in one}, indent=2) + "\n" for one in (old, new))
    texts = (re.sub(r"://[^/\s]*@", "://***@", text) for text in shown)
    return {"before_header": PATH, "after_header": PATH, **dict(zip(("before", "after"), texts))}


def _readable(text: str | None) -> dict[str, Any]:
    try:
        return dict(json.loads(text or "{}"))
    except (ValueError, TypeError):
        return {}
