"""Writes the CDI spec just before HTCondor starts, when the driver and the MIG slices are in place."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from .._containers import cdi
from .._gpu.survey import survey
from .._system import disk
from .._system.errors import Failure


def main(arguments: Sequence[str]) -> int:
    argparse.ArgumentParser(description=__doc__).parse_args(arguments)
    try:
        with disk.as_failure():
            cdi.refresh(survey())
    except Failure as failure:
        sys.stderr.write(f"{failure}\n")
        return 1
    return 0
