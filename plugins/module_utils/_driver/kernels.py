"""Which kernel will boot, and whether it has a module that it will accept."""

from __future__ import annotations

import os
import re
from pathlib import Path

from .._gpu.kernel import on_disk_version
from .._packages.model import version_key
from .._system.errors import Problem
from .._system.files import read_text
from .._system.process import excerpt, run_system

_DKMS = Path("/var/lib/dkms")
UBUNTU_KEY, DKMS_KEY = "/var/lib/shim-signed/mok/MOK.der", "/var/lib/dkms/mok.pub"
_MOST_ERRORS = 4
# The compiler's, or what the shell or make says of a compiler that is missing.
_ERROR = re.compile(r"\b(error|ERROR):|: (command )?not found$|^make.*: No such file or directory$")


def running() -> str:
    return os.uname().release


def next_boot(root: str = "", also: str | None = None) -> str:
    """GRUB starts the newest, unless its settings name another. A node with no /boot keeps the one that it has.

    `also` is a kernel that is about to be installed.
    """
    installed = [path.name.removeprefix("vmlinuz-") for path in Path(f"{root}/boot").glob("vmlinuz-[0-9]*")]
    installed += [also] if also else []
    installed = sorted((release for release in installed if "rescue" not in release), key=version_key, reverse=True)
    settings = [Path(f"{root}/etc/default/grub"), *sorted(Path(f"{root}/etc/default/grub.d").glob("*.cfg"))]
    defaults = re.findall(r"^GRUB_DEFAULT=(.*)", "\n".join(read_text(path) or "" for path in settings), re.MULTILINE)
    entry = defaults[-1] if defaults else ""
    if "saved" in entry:
        saved = "".join(read_text(Path(f"{root}/boot/{folder}/grubenv")) or "" for folder in ("grub", "grub2"))
        entry = " ".join(re.findall(r"^saved_entry=(.*)", saved, re.MULTILINE))
    named = [release for release in installed if re.search(rf"(?<![\d.]){re.escape(release)}(?![\w.+])", entry)]
    return max(named, key=len) if named else next(iter(installed), running())


def has_headers(release: str) -> bool:
    return Path(f"/lib/modules/{release}/build/Makefile").exists()


def has_module(release: str) -> bool:
    return on_disk_version(60, release=release) is not None


def reboot_danger() -> Problem | None:
    """If the node would come back without the NVIDIA module that it has now."""
    coming = next_boot()
    if coming == running() or has_module(coming) or not has_module(running()):
        return None
    return Problem(
        "driver_module_missing",
        f"The node is not rebooted, since kernel {coming}, which would boot, has no NVIDIA module.",
        "Apply the nvidia_driver role, which builds or installs one if it can. Otherwise remove that kernel.",
    )


def signing_key() -> tuple[str | None, bool]:
    """The key with which DKMS signs, and whether Secure Boot trusts it."""
    settings = [Path("/etc/dkms/framework.conf"), *sorted(Path("/etc/dkms/framework.conf.d").glob("*.conf"))]
    text = "\n".join(read_text(path) or "" for path in settings)
    chosen = re.findall(r"""^\s*mok_certificate=["']?([^"'\s]+)""", text, re.MULTILINE)[-1:]
    key = next((path for path in chosen or (UBUNTU_KEY, DKMS_KEY) if os.path.exists(path)), None)
    if not key:
        return None, False
    answer = run_system("mokutil", "--test-key", key).stdout
    return key, bool(re.search(r"is already (enrolled|in db|in the built-in)", answer))


def build(release: str) -> None:
    """What a kernel's headers do when they are installed. The caller looks whether a module has come of it."""
    run_system("dkms", "autoinstall", "--kernelver", release, timeout=3600)


def compiler_errors(since: float) -> str | None:
    """From the logs of the builds that failed. DKMS moves the log of one that succeeds."""
    logs = [path for path in _DKMS.glob("nvidia*/*/build/make.log") if path.stat().st_mtime >= since - 1]
    for log in sorted(logs, key=lambda path: path.stat().st_mtime, reverse=True):
        lines = (read_text(log) or "").splitlines()
        errors = list(dict.fromkeys(filter(_ERROR.search, lines))) or lines[-_MOST_ERRORS:]
        return excerpt(" | ".join([*lines[:1], *errors[:_MOST_ERRORS]]), 900)
    return None
