"""A closed node lends its free GPUs to jobs that give way."""

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.classad import Ad
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.startd import Startd
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance import (
    backfill,
    restart,
    state,
)
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance.own_cordon import set_cordon

SINCE = 100
OLD, GUEST = ({"State": "Claimed", "JobStart": at} for at in (SINCE - 1, SINCE))
DRAINED = {**GUEST, "Draining": True}


@pytest.mark.parametrize(
    ("stage", "slots", "given", "expected"),
    [
        (None, [OLD], {}, "open"),
        (None, [], {}, None),
        (None, [OLD], {"wanted": False}, None),
        (None, [OLD], {"due": True}, None),
        (None, [OLD], {"work_begun": True}, None),
        (None, [OLD], {"evicting": True}, None),
        (None, [OLD, DRAINED], {}, None),
        ("open", [GUEST], {}, "open"),
        ("open", [OLD], {"wanted": False}, "paused"),
        ("open", [OLD, GUEST], {"due": True}, "paused"),
        ("open", [DRAINED], {"due": True}, "paused"),
        ("open", [GUEST], {"due": True}, "ending"),
        ("paused", [OLD], {}, "open"),
        ("paused", [GUEST], {"due": True, "wanted": False}, "ending"),
        ("ending", [GUEST], {}, "ending"),
    ],
)
def test_the_next_stage(stage, slots, given, expected):
    fields = {name: given[name] for name in ("work_begun", "evicting") if name in given}
    closure = state.Closure(1, "", "", [], [], None, backfill=stage, backfill_since=SINCE, **fields)
    startd = Startd([Ad(slot) for slot in slots])
    assert backfill.next_stage(closure, startd, given.get("wanted", True), given.get("due", False)) == expected


@pytest.fixture
def wanted(node):
    """The change for which the node waits, with one job of its own and backfill open."""
    node.machine.jobs = [1]
    node.close(node.declare(8), backfill=True)
    node.machine.now += 5
    return node.declare(8)


def test_the_node_is_shut_to_all_before_it_admits_guests(node, wanted):
    assert [one.closure.backfill for one in node.stored] == [None, None, "open"]
    assert node.events.index("reconfig") < len(node.events) - 3
    assert (node.evaluate("START", BackfillJob=True), node.evaluate("START")) == (True, False)


def test_a_node_that_admits_guests_is_never_idle(node, wanted):
    node.machine.jobs = []
    assert not restart.restart(wanted, None, 0, False)["changed"]
    node.close(wanted, backfill=True, due=True)
    assert restart.restart(wanted, None, 0, False)["changed"]


def test_only_guests_give_way_and_only_once_the_other_jobs_have_ended(node, wanted):
    guest = {"JobStart": int(node.machine.now)}
    node.machine.jobs.append(guest["JobStart"])
    node.close(wanted, backfill=True, due=True)
    assert (node.evaluate("PREEMPT", guest, BackfillJob=True), node.evaluate("START", BackfillJob=True)) == (
        False,
        False,
    )
    del node.machine.jobs[0]
    node.close(wanted, backfill=True, due=True)
    assert node.evaluate("PREEMPT", guest, BackfillJob=True) is True
    assert node.evaluate("PREEMPT", guest) is False
    assert node.evaluate("PREEMPT", {"JobStart": 1}, BackfillJob=True) is False
    assert not restart.restart(wanted, None, 0, False)["changed"]


def test_an_administrators_cordon_admits_no_guest(node, wanted):
    set_cordon("fans", False)
    assert not node.evaluate("START", BackfillJob=True)


def test_no_guest_can_start_under_a_restart_wherever_the_run_that_ends_the_backfill_dies(node, wanted):
    node.machine.jobs = []
    for count in node.each_death(lambda: node.close(wanted, backfill=True, due=True)):
        assert node.evaluate("START", BackfillJob=True)
        assert not restart.restart(wanted, None, 0, False)["changed"], count


def test_the_next_run_ends_the_backfill_wherever_one_dies(node, wanted):
    node.machine.jobs = []
    for count in node.each_death(lambda: node.close(wanted, backfill=True, due=True)):
        node.close(wanted, backfill=True, due=True)
        assert restart.restart(wanted, None, 0, False)["changed"], count
