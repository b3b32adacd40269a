"""Checks the GPUs once, takes bad ones out of service, and closes the node to GPU jobs if the driver has failed."""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Sequence

from .._health.health_check import check
from .._health.health_verdict import OK, PAUSED, Verdict
from .._health.site_checks import PENDING
from .._system import disk, paths
from .._system.errors import Failure
from .._system.files import read_text

_RETRY_SECONDS = 2


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="gpufleet-health", description=__doc__)
    parser.add_argument("--period", type=int, default=60, help="seconds until the next check")
    period = parser.parse_args(arguments).period
    next_check = time.monotonic() + period
    while True:
        try:
            with disk.as_failure():
                verdict, news = check(period)
        except Failure as error:
            sys.stderr.write(f"{error}\n")
            return 1
        sys.stderr.writelines(f"{line}\n" for line in news)
        if verdict.state == OK or not _await_better_times(verdict, next_check):
            return 0


def _await_better_times(verdict: Verdict, deadline: float) -> bool:
    """Returns whether to look again now. After a boot or a repair, the node should not idle for a whole period."""
    state = read_text(paths.STATE)
    # At boot, it may be discovery that loads the driver.
    ends_soon = verdict.state == PAUSED or (verdict.problem and verdict.problem.code in ("driver_not_loaded", PENDING))
    while time.monotonic() + _RETRY_SECONDS < deadline:
        time.sleep(_RETRY_SECONDS)
        if ends_soon or read_text(paths.STATE) != state:
            return True
    return False
