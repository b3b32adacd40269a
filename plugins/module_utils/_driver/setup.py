"""The driver's files outside its packages: what the kernel reads when it loads the module, and the unit for boot."""

from __future__ import annotations

import shutil
from collections.abc import Mapping
from pathlib import Path

from .._system.errors import Failure, Problem
from .._system.files import link_atomically, read_text, write_atomically
from .._system.process import SYSTEM_PATH, run_system

UNIT = "gpufleet-driver.service"
PERSISTENCE, FABRIC_MANAGER = "nvidia-persistenced.service", "nvidia-fabricmanager.service"
UNIT_FILE = Path("/etc/systemd/system") / UNIT
UNIT_LINK = Path("/etc/systemd/system/multi-user.target.wants") / UNIT
PERSISTENCE_OPTION = "--persistence"
OPTIONS = Path("/etc/modprobe.d/gpufleet-nvidia.conf")
NOUVEAU = Path("/etc/modprobe.d/gpufleet-nouveau.conf")
NOUVEAU_MODULES = ("nouveau", "nova_core")

HEADER = "# Managed by gpufleet.htcondor (role nvidia_driver). Changes made here are overwritten.\n"
_NOUVEAU_TEXT = f"{HEADER}blacklist nouveau\nblacklist nova_core\noptions nouveau modeset=0\n"
# Debian gives the module other names, and options go by the name.
_MODULE_NAMES = ("nvidia", "nvidia-current", "nvidia-current-open")


def options_text(parameters: Mapping[str, str]) -> str | None:
    words = " ".join(f"{name}={value}" for name, value in sorted(parameters.items()))
    return HEADER + "".join(f"options {module} {words}\n" for module in _MODULE_NAMES) if words else None


def write_options(text: str | None) -> None:
    """The initramfs has a copy, which counts where the module is loaded from there."""
    if read_text(OPTIONS) == text:
        return
    # Without the header until that is done, so that a run that fails here is repeated.
    write_atomically(OPTIONS, (text or "").removeprefix(HEADER))
    _rebuild_initramfs()
    if text is None:
        OPTIONS.unlink()
    else:
        write_atomically(OPTIONS, text)


def installed_unit() -> str | None:
    return read_text(UNIT_FILE) if UNIT_LINK.is_symlink() else None


def wants_persistence() -> bool:
    return PERSISTENCE_OPTION in (installed_unit() or "").split()


def install_unit(text: str) -> None:
    """Without a daemon-reload, which can take the GPUs from running containers. systemd reads a new unit on demand."""
    write_atomically(UNIT_FILE, text)
    link_atomically(UNIT_LINK, str(UNIT_FILE))


def bars_nouveau() -> bool:
    return read_text(NOUVEAU) == _NOUVEAU_TEXT


def bar_nouveau(is_bound: bool) -> None:
    """Where it has taken the cards, it did so from the initramfs, which must therefore have the file too."""
    if is_bound:
        # Without the header until that is done, so that a run that is cut short here is repeated.
        write_atomically(NOUVEAU, _NOUVEAU_TEXT.removeprefix(HEADER))
        _rebuild_initramfs()
    write_atomically(NOUVEAU, _NOUVEAU_TEXT)


def _rebuild_initramfs() -> None:
    commands = (("update-initramfs", "-u", "-k", "all"), ("dracut", "--force", "--regenerate-all"))
    command = next((command for command in commands if shutil.which(command[0], path=SYSTEM_PATH)), None)
    outcome = command and run_system(*command, timeout=1800)
    if command and outcome and not outcome.ok:
        message = f"The initramfs cannot be built: `{' '.join(command)}` {outcome.describe()}."
        raise Failure(Problem("initramfs_failed", message, "Check that /boot has room, and run again."))
