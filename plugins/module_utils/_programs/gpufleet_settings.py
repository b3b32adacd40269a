"""Gives the GPUs their recorded settings again, after a boot or a reload of the driver."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from .._gpu_settings import change
from .._system import disk
from .._system.errors import Failure


def main(arguments: Sequence[str]) -> int:
    argparse.ArgumentParser(description=__doc__).parse_args(arguments)
    try:
        with disk.as_failure():
            problems = change.restore()
    except Failure as failure:
        problems = list(failure.problems)
    for problem in problems:
        sys.stderr.write(f"{problem}\n")
    return 1 if problems else 0
