"""Finds the node's package manager."""

from __future__ import annotations

import shutil
from collections.abc import Collection
from pathlib import Path

from .._system import distribution
from .._system.process import SYSTEM_PATH
from .apt import Apt
from .apt_upgrading import AptUpgrader
from .dnf import Dnf
from .dnf_upgrading import DnfUpgrader
from .model import Manager
from .rpm import LOCK_PLUGIN
from .upgrading import Upgrader


def find_manager() -> Manager | None:
    found = distribution.describe()
    if found.is_like("debian") and shutil.which("apt-get", path=SYSTEM_PATH):
        return Apt()
    if found.is_like("rhel", "centos") and shutil.which("dnf", path=SYSTEM_PATH):
        return Dnf()
    return None


def upgrader_for(manager: Manager, folder: Path) -> Upgrader:
    return DnfUpgrader(folder) if isinstance(manager, Dnf) else AptUpgrader(folder)


def needed_to_hold(manager: Manager, installed: Collection[str]) -> list[str]:
    """The missing packages without which a hold has no effect."""
    return [LOCK_PLUGIN] if isinstance(manager, Dnf) and LOCK_PLUGIN not in installed else []
