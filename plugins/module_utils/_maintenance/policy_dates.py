"""Notes since when the policies that can end a job have been as they are. They spare the jobs from before."""

from __future__ import annotations

import re
import time

from .._condor.config import Config
from . import config_files

# The startd needs a moment to read the files.
_RECONFIG_SECONDS = 2


def date_lines(config: Config) -> str:
    """For each GPUFLEET_X_TERMS, a GPUFLEET_X_SINCE that stays as long as those terms do."""
    installed, soonest = _installed(), int(time.time()) + _RECONFIG_SECONDS
    lines = []
    for terms in config.from_files(r"GPUFLEET_[A-Z]+_TERMS"):
        start = f"# For the terms {terms.value}.\n{terms.knob.removesuffix('TERMS')}SINCE = "
        kept = re.search(rf"{re.escape(start)}(\d+)\n", installed)
        lines.append(f"{start}{min(int(kept[1]), soonest) if kept else soonest}\n")
    return "".join(sorted(lines))


def has_future_date() -> bool:
    """From a clock that was ahead. Such a policy would spare every job until then."""
    return any(int(date) > time.time() + _RECONFIG_SECONDS for date in re.findall(r"SINCE = (\d+)", _installed()))


def _installed() -> str:
    return config_files.read_installed([config_files.STAMP]).get(config_files.STAMP, "")
