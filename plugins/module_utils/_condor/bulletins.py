"""Machine-ad attributes that change without a reconfig. Root leaves each in a file, and the cron job publishes them."""

from __future__ import annotations

import json
from pathlib import Path

from .._system import paths
from .._system.files import read_text, write_atomically
from .._system.records import record_text
from . import attributes

VERSION = 1
# An attribute is empty and never left out, since the startd would keep its earlier value.
_EMPTY: dict[str, object] = {
    attributes.GPUS: [],
    attributes.GPU_MODELS: [],
    attributes.IDLE_SECONDS: {},
    attributes.ROLLOUT: {},
}


def post(name: str, value: object) -> None:
    """An empty value takes it down."""
    text = record_text(VERSION, {"value": value})
    if not value:
        _path(name).unlink(missing_ok=True)
    elif read_text(_path(name)) != text:
        write_atomically(_path(name), text)


def is_posted(name: str) -> bool:
    return _path(name).exists()


def ad() -> dict[str, object]:
    return {name: _read(name) or empty for name, empty in _EMPTY.items()}


def _read(name: str) -> object:
    try:
        stored = json.loads(read_text(_path(name)) or "")
        return stored["value"] if stored["version"] == VERSION else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _path(name: str) -> Path:
    return paths.BULLETINS / f"{name}.json"
