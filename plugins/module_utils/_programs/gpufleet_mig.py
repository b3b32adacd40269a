"""Makes the recorded MIG slices again, after a boot or a reload of the driver. Never destroys a slice."""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Sequence

from .._mig import boot, record
from .._mig.driver import Driver
from .._system import disk
from .._system.errors import Failure, Problem

_STEP_SECONDS, _TOTAL_SECONDS = 60, 240


def main(arguments: Sequence[str]) -> int:
    argparse.ArgumentParser(description=__doc__).parse_args(arguments)
    try:
        with disk.as_failure():
            recorded = record.load()
    except Failure as failure:
        sys.stderr.write(f"{failure}\n")
        return 1
    failed = False
    driver = Driver(_STEP_SECONDS, time.monotonic() + _TOTAL_SECONDS)
    for outcome in boot.restore(recorded, driver) if recorded.gpus else ():
        sys.stderr.write(f"{outcome}\n")
        failed |= isinstance(outcome, Problem)
    return int(failed)
