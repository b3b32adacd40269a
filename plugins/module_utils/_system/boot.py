"""Tells one boot of the node from another."""

from __future__ import annotations

import os
import time
from pathlib import Path


def boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text(encoding="ascii").strip()


def booted_at() -> float:
    """The first process's start, which also holds in a container."""
    return started_at(1)


def started_at(pid: int) -> float:
    """By today's clock, whatever that showed then."""
    ticks = int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[19])
    return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + ticks / os.sysconf("SC_CLK_TCK")
