"""A startd cron job that keeps the health verdict, the driver's version and the bulletins in the machine ad."""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Sequence

from .._condor import attributes, bulletins
from .._condor.classad import format_ad
from .._gpu import kernel
from .._health import health_verdict
from .._system import paths

_POLL_SECONDS = 1
# The collector hears of these with the startd's next update, and of any other change at once.
_ROUTINE = (attributes.HEALTH_VALID_UNTIL, attributes.IDLE_SECONDS)


def main(arguments: Sequence[str]) -> int:
    """Keeps running, since the startd starts no cron job during its benchmarks, and logs each that it starts."""
    argparse.ArgumentParser(prog="gpufleet-health-ad", description=__doc__).parse_args(arguments)
    programs, last, last_news = paths.PROGRAMS.resolve(), None, None
    # When the programs are replaced, the startd starts the new one.
    while paths.PROGRAMS.resolve() == programs:
        ad = current_ad(time.time())
        if ad != last:
            news = {name: value for name, value in ad.items() if name not in _ROUTINE}
            text = format_ad(ad) + ("- update:true\n" if news != last_news else "-\n")
            sys.stdout.buffer.write(text.encode(errors="replace"))
            sys.stdout.buffer.flush()
            last, last_news = ad, news
        time.sleep(_POLL_SECONDS)
    return 0


def current_ad(now: float) -> dict[str, object]:
    """It touches no GPU."""
    verdict = health_verdict.current(now)
    # Empty and not left out, since the startd would keep the earlier value.
    ad = {**verdict.ad(), attributes.DRIVER_VERSION: kernel.loaded_driver().loaded_version or "", **bulletins.ad()}
    # Without the check, nobody sees a job go back to its GPUs.
    is_watched = verdict.state not in (health_verdict.STALE, health_verdict.OFF)
    return ad if is_watched else {**ad, attributes.IDLE_SECONDS: {}}
