"""Finds the processes that compute on a GPU which HTCondor offers, and that belong to no job."""

from __future__ import annotations

import contextlib
import pwd
import time
from collections.abc import Collection, Iterator
from pathlib import Path

from .._driver import users
from .._gpu.model import GpuReport
from .._system import boot
from .._system.errors import Problem
from .._system.process import excerpt

# A self-test is over by then.
_SHORT_LIVED_SECONDS = 10


def problems(hardware: GpuReport, offered: Collection[str | None]) -> Iterator[Problem]:
    for device in hardware.managed_devices():
        names = list(filter(None, map(_stranger, device.processes or ())))
        if names and any(gpu in offered for gpu in device.usable_ids()):
            yield Problem(
                "gpu_used_outside_jobs",
                f"GPU {device.pci_address} is offered to jobs, but is in use by {', '.join(names)}.",
                "End that process. If it is meant to have the GPU, list the GPU in startd_gpu_exclude.",
                device.pci_address,
            )


def _stranger(pid: int) -> str | None:
    process = Path(f"/proc/{pid}")
    with contextlib.suppress(OSError):
        is_lasting = time.time() - boot.started_at(pid) > _SHORT_LIVED_SECONDS
        if is_lasting and not users.belongs_to((process / "cgroup").read_text(errors="replace"), ()):
            name = excerpt((process / "comm").read_text(errors="replace"))
            return f"{name} (process {pid} of {_user(process.stat().st_uid)})"
    return None


def _user(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return f"user {uid}"
