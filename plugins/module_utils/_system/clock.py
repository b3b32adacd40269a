"""Times as messages and reports show them."""

from __future__ import annotations

import time


def utc(seconds: float) -> str:
    # The controller passes what a node said, which may be beyond any calendar.
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(min(max(seconds, 0), 2**36)))
