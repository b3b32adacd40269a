"""Makes small Debian packages, and flat repositories of them."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from . import host, mirror


@dataclass(frozen=True)
class Package:
    """A file is its text, a built file to copy, or a Link. Programs are known by their folder."""

    name: str
    version: str
    fields: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str | Path | Link] = field(default_factory=dict)
    scripts: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Link:
    target: str


def architecture() -> str:
    return host.run("dpkg", "--print-architecture").strip()


def publish_flat(folder: Path, packages: Iterable[Package], origin: str, key_name: str, key_home: Path) -> None:
    build(folder, packages)
    mirror.publish_flat(folder, origin, folder / key_name, key_home)


def build(folder: Path, packages: Iterable[Package]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    native = architecture()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda package: _build(package, native, folder), packages))


def _build(package: Package, native: str, folder: Path) -> None:
    control = {
        "Package": package.name,
        "Version": package.version,
        "Architecture": native,
        "Maintainer": f"The lab <lab@{mirror.HOST_NAME}>",
        **package.fields,
        "Description": "Stand-in",
    }
    with tempfile.TemporaryDirectory() as work:
        root = Path(work)
        host.write(root / "DEBIAN/control", "".join(f"{name}: {value}\n" for name, value in control.items()))
        for name, script in package.scripts.items():
            host.write(root / "DEBIAN" / name, f"#!/bin/sh\nset -e\n{script}\n", 0o755)
        for name, content in package.files.items():
            _place(root / name, content)
        host.run("chmod", "-R", "a+rX,go-w", root)
        # With fixed dates, the same recipe gives the same bytes.
        host.run("env", "SOURCE_DATE_EPOCH=1700000000", "dpkg-deb", "--root-owner-group", "-Znone", "-b", root, folder)


def _place(path: Path, content: str | Path | Link) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, Link):
        path.symlink_to(content.target)
        return
    path.write_bytes(content.read_bytes() if isinstance(content, Path) else content.encode())
    path.chmod(0o755 if path.parent.name in ("bin", "sbin", "libexec") else 0o644)
