"""A node that the collector listed before a change must be listed after it."""

from __future__ import annotations

import re

from .._condor.config import Config
from .._condor.startd import Startd, collector_problem
from .._system.errors import Problem
from .._system.polling import poll

_SLACK_SECONDS = 30
# From a collector that runs. One that is down, also behind a shared port that is up, gives neither.
_REFUSAL = re.compile(r"AUTHENTICATE|DENIED")


def listed_by(config: Config, startd: Startd | None) -> str | None:
    """COLLECTOR_HOST, if that collector lists the startd."""
    return config.value("COLLECTOR_HOST") if startd and not collector_problem(config, startd) else None


def problems(earlier: str | None, config: Config, startd: Startd, pool_changes: bool) -> list[Problem]:
    """`earlier` is what `listed_by` gave before the change. A collector that is down is not the change's fault."""
    if not earlier:
        return []
    # A collector that has just restarted hears of the node only with its next update.
    delays = (config.value(knob) for knob in ("UPDATE_INTERVAL", "UPDATE_OFFSET"))
    seconds = _SLACK_SECONDS + sum(int(delay) for delay in delays if delay.isdigit())
    cause = poll(lambda: collector_problem(config, startd), lambda found: not _is_unlisted(found), seconds)
    lost_its_name = config.value("COLLECTOR_HOST") != earlier and not pool_changes
    if not cause or not (_is_unlisted(cause) or _REFUSAL.search(cause.message) or lost_its_name):
        return []
    message = f"The collector {earlier} listed this node before the change, and does not now."
    remedy = "Compare the node's security settings and COLLECTOR_HOST with what the change, or the new package, brings."
    return [Problem("left_pool_by_change", message, remedy), cause]


def _is_unlisted(problem: Problem | None) -> bool:
    return problem is not None and problem.code == "not_in_collector"
