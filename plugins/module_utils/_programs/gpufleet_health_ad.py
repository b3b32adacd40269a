"""A startd cron job that keeps the health verdict and the driver's version in the machine ad. It touches no GPU."""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Sequence

from .._condor import attributes
from .._condor.classad import format_ad
from .._gpu import kernel
from .._health import health_verdict
from .._system import paths

_POLL_SECONDS = 1


def main(arguments: Sequence[str]) -> int:
    """Keeps running, since the startd starts no cron job during its benchmarks, and logs each that it starts."""
    argparse.ArgumentParser(prog="gpufleet-health-ad", description=__doc__).parse_args(arguments)
    programs, last, last_driver = paths.PROGRAMS.resolve(), None, None
    # When the programs are replaced, the startd starts the new one.
    while paths.PROGRAMS.resolve() == programs:
        # Empty and not left out, since the startd would keep the earlier value.
        driver = kernel.loaded_driver().loaded_version or ""
        verdict = health_verdict.current(time.time())
        if (verdict, driver) != (last, last_driver):
            # The collector hears of a change at once, and of a mere renewal with the startd's next update.
            is_news = last is None or verdict.differs_from(last) or driver != last_driver
            ad = {**verdict.ad(), attributes.DRIVER_VERSION: driver}
            text = format_ad(ad) + ("- update:true\n" if is_news else "-\n")
            sys.stdout.buffer.write(text.encode(errors="replace"))
            sys.stdout.buffer.flush()
            last, last_driver = verdict, driver
        time.sleep(_POLL_SECONDS)
    return 0
