"""The JSON files in which a node remembers things. Each has a format version."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from .errors import Failure, Problem

_COMMENT = "# On record: "


@contextlib.contextmanager
def reading(path: Path, text: str, version: int, remedy: str) -> Iterator[dict[str, Any]]:
    """Yields the content of that version or an earlier one. Whatever the block cannot make sense of is damage."""
    try:
        stored = json.loads(text)
        if stored["version"] not in range(1, version + 1):
            message = f"{path} has format version {stored['version']}; this release reads up to version {version}."
            newer = "Use the newer release of the collection that wrote it."
            raise Failure(Problem("state_unknown_version", message, newer))
        yield stored
    except (ValueError, KeyError, TypeError) as error:
        raise Failure(Problem("state_damaged", f"{path} cannot be read ({error!r}).", remedy)) from error


def as_comment(version: int, content: Mapping[str, Any]) -> str:
    """For a configuration file, so that what it enforces outlasts the loss of the record itself."""
    return f"{_COMMENT}{json.dumps({'version': version, **content})}\n"


def commented_record(text: str) -> str | None:
    found = re.search(rf"^{_COMMENT}(.*)", text, re.MULTILINE)
    return found[1] if found else None


def record_text(version: int, content: Mapping[str, Any]) -> str:
    return json.dumps({"version": version, **content}, indent=2) + "\n"
