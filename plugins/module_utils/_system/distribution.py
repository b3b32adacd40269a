"""Which distribution and processor this is."""

from __future__ import annotations

import os
import re
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from .files import read_text
from .process import SYSTEM_PATH


@dataclass(frozen=True)
class Distribution:
    id: str | None
    like: list[str]
    version: str | None
    codename: str | None
    # os-release does not tell these.
    architecture: str | None = None
    has_systemd: bool | None = None

    def is_like(self, *names: str) -> bool:
        return not {self.id, *self.like}.isdisjoint(names)


def describe() -> Distribution:
    text = read_text(Path("/etc/os-release")) or read_text(Path("/usr/lib/os-release")) or ""
    has_systemd = shutil.which("systemctl", path=SYSTEM_PATH) is not None
    return replace(parse(text), architecture=os.uname().machine, has_systemd=has_systemd)


def parse(text: str) -> Distribution:
    release = dict(re.findall(r"""^(\w+)=["']?(.*?)["']?$""", text, re.MULTILINE))
    return Distribution(
        id=release.get("ID"),
        like=release.get("ID_LIKE", "").split(),
        version=release.get("VERSION_ID"),
        codename=release.get("UBUNTU_CODENAME") or release.get("VERSION_CODENAME"),
    )
