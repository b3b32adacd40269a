"""A copy of the collection's configuration files, for when one is deleted or cut short behind its back."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from .._system import paths
from .._system.errors import Failure
from .._system.files import read_text, write_atomically
from .._system.records import reading, record_text

VERSION = 1


def load() -> dict[Path, str]:
    """One that cannot be read is as good as none: the next change replaces it."""
    try:
        with reading(paths.CONFIG_COPIES, read_text(paths.CONFIG_COPIES) or "", VERSION, "") as stored:
            return {Path(name): text for name, text in dict(stored["files"]).items()}
    except Failure:
        return {}


def save(files: Mapping[Path, str]) -> None:
    if files != load():
        write_atomically(paths.CONFIG_COPIES, record_text(VERSION, {"files": {str(k): v for k, v in files.items()}}))


def damaged() -> dict[Path, str]:
    """Each with its whole text. A file that someone has edited is not among them."""
    found = {path: (read_text(path), text) for path, text in load().items()}
    return {path: text for path, (now, text) in found.items() if now != text and text.startswith(now or "")}
