"""Runs a package manager."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from .._system.process import Outcome, run

_LONGEST_SECONDS = 2 * 3600


def run_manager(argv: Sequence[str], environment: Mapping[str, str]) -> Outcome:
    """Of the caller's own environment, only the proxies count."""
    proxies = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}
    return run(argv, timeout=_LONGEST_SECONDS, env={**proxies, **environment})
