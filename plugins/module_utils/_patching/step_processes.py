"""Finds a task of a site's step that has outlived its controller. A reboot or a second try must not interrupt it."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path

from .._system import boot, paths
from . import step_record

# The role puts the run's time into the environment of the site's tasks.
_MARK = re.compile(rb"(?:^|\0)GPUFLEET_RUN=([0-9.]+)")


def left_by_others(run: float | None) -> list[str]:
    """Each as its id and name. What a step has started and finished with, such as a daemon, does not count."""
    if not any(one.stage in step_record.IN_TASKS for one in step_record.load().begun.values()):
        return []
    since, found = paths.STEPS.stat().st_mtime, []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, ValueError):
            mark = _MARK.search((process / "environ").read_bytes())
            if mark and float(mark[1]) != run and boot.started_at(int(process.name)) >= since - 1:
                found.append(f"{process.name} ({(process / 'comm').read_text(errors='replace').strip()})")
    return found
