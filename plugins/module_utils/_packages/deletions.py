"""Asks packages which files their installation deletes, and which of their files the site has edited."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from .._system.process import run_system
from .dnf import Dnf
from .model import Manager

_DELETING_LINE = re.compile(r"^[^#\n]*?\b(?:rm|rm_conffile|remove-on-upgrade) (.*)", re.MULTILINE)
_DIGESTS = {32: "md5", 64: "sha256", 128: "sha512"}


def deleted_by(manager: Manager, files: Collection[Path], replaced: Collection[str]) -> list[str]:
    """Paths and shell patterns, for these package files in place of those installed packages."""
    names = list(map(str, files))
    if not isinstance(manager, Dnf):
        # dpkg keeps a configuration file that the new package no longer has. A script that is missing is skipped.
        parts = ("preinst", "postinst", "conffiles")
        return _deleted_in("\n".join(run_system("dpkg-deb", "--info", name, *parts).stdout for name in names))
    query = ("rpm", "--query", "--package", "--nosignature")
    shipped = run_system(*query, "--list", *names).stdout.splitlines()
    # rpm renames an edited one to .rpmsave, which HTCondor does not read.
    dropped = set(_packaged_digests(manager, replaced)) - set(shipped)
    return sorted({*dropped, *_deleted_in(run_system(*query, "--scripts", *names).stdout)})


def edited(manager: Manager, packages: Collection[str], files: Iterable[Path]) -> list[str]:
    """Those of the files that are not as one of the packages brought them."""
    digests = _packaged_digests(manager, packages)
    return sorted(str(file) for file in files if not _has_digest(file, digests.get(str(file), "")))


def _deleted_in(scripts: str) -> list[str]:
    commands = (re.split(r"[;&|#]", line)[0] for line in _DELETING_LINE.findall(scripts))
    return sorted({path for command in commands for path in re.findall(r"/[^\s\"']+", command)})


def _packaged_digests(manager: Manager, packages: Collection[str]) -> dict[str, str]:
    if isinstance(manager, Dnf):
        query = ["rpm", "--query", "--queryformat=[%{FILENAMES} %{FILEDIGESTS}\n]"]
    else:
        query = ["dpkg-query", "--show", "--showformat=${Conffiles}\n"]
    listing = run_system(*query, *packages).stdout if packages else ""
    return dict(re.findall(r"^ ?(/\S+) ([0-9a-f]{32,})", listing, re.MULTILINE))


def _has_digest(file: Path, digest: str) -> bool:
    algorithm = _DIGESTS.get(len(digest))
    return (
        algorithm is not None and hashlib.new(algorithm, file.read_bytes(), usedforsecurity=False).hexdigest() == digest
    )
