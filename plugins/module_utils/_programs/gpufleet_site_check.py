"""Runs one of the site's own health checks, and leaves the result for the next health check."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from .._gpu.survey import survey
from .._health import care_settings, site_checks


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="gpufleet-site-check", description=__doc__)
    parser.add_argument("name", help="as in startd_gpu_health_checks")
    name = parser.parse_args(arguments).name
    for check in care_settings.load().checks:
        if check.name == name:
            site_checks.store(check, site_checks.run_check(check, survey().devices if check.per_gpu else ()))
    return 0
