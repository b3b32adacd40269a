"""A change that takes a node out of the collector fails, and a collector that is down fails no node."""

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.config import Config, Setting
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance import listing
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Problem

UNLISTED = Problem("not_in_collector", "", "")
DOWN = Problem("collector_unreachable", "Error: communication error CEDAR:6001:Failed to connect", "")
REFUSED = Problem("collector_unreachable", "Error: communication error AUTHENTICATE:1003:Failed to authenticate", "")


@pytest.mark.parametrize(
    ("earlier", "collector", "pool_changes", "answer", "fails"),
    [
        ("cm", "cm", False, None, False),
        ("cm", "cm", False, UNLISTED, True),
        ("cm", "cm", False, REFUSED, True),
        ("cm", "cm", False, DOWN, False),
        ("cm", "", False, DOWN, True),
        ("cm", "cm2", True, DOWN, False),
        ("cm", "cm2", True, UNLISTED, True),
        (None, "cm", False, UNLISTED, False),
    ],
)
def test_after_a_restart(monkeypatch, earlier, collector, pool_changes, answer, fails):
    monkeypatch.setattr(listing, "collector_problem", lambda *_node: answer)
    monkeypatch.setattr(listing, "_SLACK_SECONDS", 0)
    found = listing.problems(earlier, Config([Setting("COLLECTOR_HOST", collector, "")]), None, pool_changes)
    assert [problem.code for problem in found] == (["left_pool_by_change", answer.code] if fails else [])
