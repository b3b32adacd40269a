"""Reads and replaces files so that no reader ever sees half of one."""

from __future__ import annotations

import hashlib
import json
import os
import tempfile
from pathlib import Path

from .disk import writing


def read_text(path: Path) -> str | None:
    """The file's text with its line endings untouched, or None if it is not there."""
    try:
        return path.read_bytes().decode(errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return None


def make_directory(path: Path, mode: int = 0o755) -> None:
    """Like mkdir -p, but immune to a strict umask, which would lock the condor user out."""
    if not path.is_dir():
        make_directory(path.parent)
        path.mkdir(exist_ok=True)
        path.chmod(mode)


def write_atomically(path: Path, content: str | bytes, mode: int = 0o644) -> None:
    make_directory(path.parent)
    # HTCondor loads almost any name from config.d, but never a dot file.
    with writing(path):
        descriptor, temporary = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fchmod(descriptor, mode)
                os.fsync(descriptor)
            os.replace(temporary, path)
        finally:
            Path(temporary).unlink(missing_ok=True)


def link_atomically(path: Path, target: str) -> None:
    make_directory(path.parent)
    temporary = path.with_name(f".{path.name}.new")
    with writing(path):
        temporary.unlink(missing_ok=True)
        temporary.symlink_to(target)
        os.replace(temporary, path)


def digest(data: object) -> str:
    """A short fingerprint of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:16]
