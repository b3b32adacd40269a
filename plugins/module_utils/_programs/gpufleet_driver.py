"""Gets the driver ready for HTCondor at boot: modules, device files and fabric. Its unit limits the time."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from .._gpu import loading
from .._system import disk
from .._system.errors import Failure


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fabric", type=int, default=0, metavar="SECONDS", help="how long to wait for NVSwitches")
    parser.add_argument("--persistence", action="store_true", help="turn persistence mode on")
    options = parser.parse_args(arguments)
    try:
        with disk.as_failure():
            loading.load()
    except Failure as failure:
        sys.stderr.write(f"{failure}\n")
        return 1
    if options.persistence:
        loading.turn_persistence_on()
    for problem in loading.wait_for_fabric(options.fabric) if options.fabric else ():
        sys.stderr.write(f"{problem}\n")
    return 0
