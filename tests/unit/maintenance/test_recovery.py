"""A change that fails."""

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance import restart, state, steps
from ansible_collections.gpufleet.htcondor.plugins.module_utils._protocol.step import Step
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure, Problem, RebootNeeded

DRIVER = Step("driver.install:new", "install the new driver")
BAD_CPUS = 13
STUCK = Problem("stuck", "It cannot be undone.", "")


def begin_work(node, driver="new"):
    wanted = node.declare(step=DRIVER)
    node.close(wanted)
    steps.await_idle(wanted, None, 0, False)
    node.install(driver)
    return wanted


def test_the_failure_is_stored_before_anything_is_undone_and_the_node_reopens_last(node):
    assert node.site(node.declare(BAD_CPUS)) == ["gpus_differ", "rolled_back"]
    assert node.events[node.events.index("store undoing") - 1 :] == [
        *("start", "store undoing", "write startd.conf", "write stamp.conf", "write failure.conf", "write cordon.conf"),
        *("undo", "stop", "start", "store undoing", "store open", "delete cordon.conf", "reconfig"),
    ]
    assert (node.cpus, node.evaluate("START"), state.load().rollback) == ((4, 4), True, None)


@pytest.mark.parametrize(("driver", "code"), [("dead", "gpus_lost_by_change"), ("faulty", "selftest_failed")])
def test_work_that_breaks_a_gpu_is_undone(node, driver, code):
    codes = node.site(node.declare(step=DRIVER), driver)
    assert (codes[0], codes[-1], node.machine.driver, node.phase) == (code, "rolled_back", "old", "open")
    assert "confirm" not in node.events


def test_a_gpu_that_failed_the_self_test_before_does_not_fail_the_change(node):
    node.machine.driver = "faulty"
    assert (node.site(node.declare(8)), node.cpus) == ([], (8, 8))


def test_the_same_change_is_refused_without_closing_the_node_until_it_is_retried_or_replaced(node):
    node.site(node.declare(BAD_CPUS))
    node.events.clear()
    assert (node.site(node.declare(BAD_CPUS)), node.events) == (["change_rejected"], [])
    assert node.site(node.declare(BAD_CPUS), retry=True) == ["gpus_differ", "rolled_back"]
    assert (node.site(node.declare(8)), state.load().rejection) == ([], None)


def test_a_node_that_is_worse_than_before_stays_closed_until_it_is_mended(node):
    node.machine.bad_cpus = ("13", "4")
    assert node.site(node.declare(BAD_CPUS)) == ["gpus_differ", "rolled_back", "node_closed"]
    assert (node.phase, node.evaluate("START")) == ("held", False)
    assert (node.site(node.declare(8)), node.phase) == ([], "open")


def test_work_that_cannot_be_undone_leaves_the_node_closed_and_owing_the_self_test(node):
    wanted = begin_work(node)
    node.machine.undo_error = Failure(STUCK)
    assert not restart.roll_back(wanted, None, "The step failed.", False)["needs_reboot"]
    assert (node.phase, state.load().closure.owed_restart) == ("held", "pass the self-test")
    assert not steps.reopen(node.declare(), None, False)["changed"]


def test_a_rollback_that_needs_a_reboot_goes_on_after_it_with_its_first_reason(node):
    wanted = begin_work(node)
    node.machine.undo_error = RebootNeeded(STUCK)
    assert restart.roll_back(wanted, None, "The step failed.", False)["needs_reboot"]
    assert (node.phase, node.evaluate("START")) == ("undoing", False)
    node.machine.undo_error = None
    restart.roll_back(wanted, None, "Another reason.", False)
    assert (node.phase, node.machine.driver, state.load().rejection.reason) == ("open", "old", "The step failed.")


def test_the_node_does_not_reopen_if_the_old_driver_fails_the_self_test_too(node):
    wanted = begin_work(node)
    node.machine.driver_before = "faulty"
    assert "self-test fails on it too" in restart.roll_back(wanted, None, "The step failed.", False)["outcome"][0]
    assert node.phase == "held"


def test_nothing_is_rolled_back_on_a_node_that_only_waits(node):
    wanted = node.declare(step=DRIVER)
    node.close(wanted)
    assert not restart.roll_back(wanted, None, "A download failed.", False)["changed"]
    assert (node.phase, state.load().rejection) == ("waiting", None)


@pytest.mark.parametrize(("cpus", "step"), [(BAD_CPUS, None), (8, DRIVER)], ids=["files", "driver"])
def test_the_next_run_ends_on_the_verified_node_wherever_one_dies(node, cpus, step):
    wanted, left_in = node.declare(cpus, step), set()
    for count in node.each_death(lambda: node.site(wanted, "faulty")):
        left_in.add(node.phase)
        is_undone = node.phase == "open" and state.load().rejection
        assert node.site(wanted, "faulty"), count
        assert (node.phase, node.cpus, node.machine.driver) == ("open", (4, 4), "old"), count
        assert state.load().rejection
        if is_undone and step:
            # The run died while it reopened the node. Only withdrawing the change lifts what is left of the cordon.
            assert not node.evaluate("START"), count
            node.site(node.declare())
        assert node.evaluate("START"), count
    assert "undoing" in left_in
