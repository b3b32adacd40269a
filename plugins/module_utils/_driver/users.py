"""Finds what would keep the kernel module in use once the jobs have ended and the known services are stopped."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Collection
from pathlib import Path

from .._gpu.loading import MODULES
from .._system.process import run_system

# A monitoring script's call of nvidia-smi is over before it matters.
_SHORT_LIVED_SECONDS = 10


def belongs_to(cgroup: str, services: Collection[str]) -> bool:
    """Whether a process in that cgroup is a job's, HTCondor's, ours, or one of those services'."""
    units = "|".join(rf"/{re.escape(name.removesuffix('.service'))}\.service" for name in ("condor", *services))
    return bool(re.search(rf"{units}|htcondor|/gpufleet-", cgroup)) or _is_docker_job(cgroup)


def lasting_users(services: Collection[str]) -> list[str]:
    holders = {holder.name for name in MODULES for holder in Path(f"/sys/module/{name}/holders").glob("*")}
    users = [f"the kernel module {name}" for name in sorted(holders - set(MODULES))]
    uptime = float(Path("/proc/uptime").read_text(encoding="ascii").split()[0])
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            name, _bracket, fields = (process / "stat").read_text(errors="replace").partition("(")[2].rpartition(")")
            age = uptime - int(fields.split()[19]) / os.sysconf("SC_CLK_TCK")
            cgroup = (process / "cgroup").read_text(errors="replace")
            lasts = age > _SHORT_LIVED_SECONDS and int(process.name) != os.getpid()
            if lasts and _uses_driver(process) and not belongs_to(cgroup, services):
                users.append(f"{name} (process {process.name})")
    return users


def _is_docker_job(cgroup: str) -> bool:
    container = re.search(r"/docker[-/]([0-9a-f]{64})", cgroup)
    name = run_system("docker", "inspect", "--format={{.Name}}", container[1]).stdout if container else ""
    return name.startswith("/HTCJob")


def _uses_driver(process: Path) -> bool:
    for descriptor in (process / "fd").iterdir():
        with contextlib.suppress(OSError):
            if os.readlink(descriptor).startswith("/dev/nvidia"):
                return True
    return bool(re.search(rb"/dev/nvidia|/libcuda\.so|/libnvidia-ml\.so", (process / "maps").read_bytes()))
