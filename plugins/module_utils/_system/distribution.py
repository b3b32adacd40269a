"""Which distribution and processor this is."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path
from typing import Any

from .files import read_text
from .process import SYSTEM_PATH


def describe() -> dict[str, Any]:
    text = read_text(Path("/etc/os-release")) or read_text(Path("/usr/lib/os-release")) or ""
    has_systemd = shutil.which("systemctl", path=SYSTEM_PATH) is not None
    return {**parse(text), "architecture": os.uname().machine, "has_systemd": has_systemd}


def parse(text: str) -> dict[str, Any]:
    release = dict(re.findall(r"""^(\w+)=["']?(.*?)["']?$""", text, re.MULTILINE))
    return {
        "id": release.get("ID"),
        "like": release.get("ID_LIKE", "").split(),
        "version": release.get("VERSION_ID"),
        "codename": release.get("UBUNTU_CODENAME") or release.get("VERSION_CODENAME"),
    }
