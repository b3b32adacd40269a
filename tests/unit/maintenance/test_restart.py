"""A change that needs a restart. The node's stand-in fails any test in which a job could be killed."""

import os
from dataclasses import replace

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance import closing, restart, state, steps
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance.assessment import Wishes
from ansible_collections.gpufleet.htcondor.plugins.module_utils._protocol.step import Step
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system import paths
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure

DRIVER = Step("driver.install:new", "install the new driver")


def test_each_phase_is_stored_before_the_node_is_touched(node):
    assert node.site(node.declare(8, DRIVER), "new") == []
    assert node.events == [
        *("store waiting", "write cordon.conf", "reconfig", "store waiting"),
        *("store working", "write cordon.conf", "reconfig", "install"),
        *("store working", "write cordon.conf", "reconfig"),
        *("store restarting", "write startd.conf", "write stamp.conf", "stop", "start", "confirm"),
        *("store open", "delete cordon.conf", "reconfig"),
    ]
    assert (node.cpus, node.machine.driver, node.evaluate("START")) == ((8, 8), "new", True)


def test_a_second_run_does_nothing(node):
    assert (node.site(node.declare()), node.events) == ([], [])


@pytest.mark.parametrize("step", [None, DRIVER], ids=["files", "driver"])
@pytest.mark.parametrize("obstacle", [{"jobs": [1]}, {"drained": True}], ids=["job", "drain"])
def test_the_node_waits_untouched_and_a_later_run_finishes(node, step, obstacle):
    idle, wanted = node.machine, node.declare(8, step)
    node.machine = replace(idle, **obstacle)
    assert node.site(wanted, "new") == []
    assert (node.phase, node.cpus, node.machine.driver, node.evaluate("START")) == ("waiting", (4, 4), "old", False)
    node.machine.jobs, node.machine.drained = [], False
    assert node.site(wanted, "new") == []
    assert (node.phase, node.cpus) == ("open", (8, 8))


def test_a_change_that_is_withdrawn_costs_no_restart(node):
    node.machine.jobs = [1]
    node.site(node.declare(8))
    node.site(node.declare(4))
    assert (node.phase, node.evaluate("START"), "stop" in node.events) == ("open", True, False)


def test_a_requested_restart_outlasts_the_run_that_asked(node):
    node.machine.jobs = [1]
    node.site(node.declare(), restart=True)
    node.machine.jobs = []
    node.site(node.declare())
    assert (node.events.count("stop"), node.phase, state.load().restart_requested) == (1, "open", False)


def test_only_the_latest_run_may_act_and_only_on_what_it_closed_the_node_for(node):
    wanted, now = node.declare(8), node.machine.now
    node.machine.now += 5
    assert node.close(wanted, run=now + 2)
    assert not node.close(node.declare(6), run=now + 1)
    assert not restart.restart(wanted, now + 1, 0, False)["changed"]
    assert not restart.restart(node.declare(6), now + 3, 0, False)["changed"]
    assert not steps.await_idle(node.declare(6, DRIVER), now + 3, 0, False)["idle"]
    assert restart.restart(wanted, now + 2, 0, False)["changed"]


def test_no_restart_while_a_role_has_steps_left(node):
    wanted = node.declare(8, DRIVER)
    node.close(wanted)
    assert not restart.restart(wanted, None, 0, False)["changed"]


def test_the_node_stays_closed_for_a_role_that_this_run_does_not_apply(node):
    node.close(replace(node.declare(), idle_steps={"mig": [DRIVER]}))
    assert node.site(node.declare(8)) == []
    assert (node.cpus, node.phase, state.load().closure.waiting_for) == ((8, 8), "waiting", ["mig"])
    node.site(node.declare(8))
    assert not node.evaluate("START")


def test_reboots_are_counted_first_keep_other_runs_off_and_come_to_an_end(node):
    assert not closing.allow_reboot(None)
    node.close(node.declare(step=DRIVER))
    for count in (1, 2, 3):
        assert closing.allow_reboot(None)
        assert state.load().closure.reboots == count
        os.utime(paths.REBOOTING, (node.machine.now, node.machine.now))
        assert not closing.allow_reboot(None)
        paths.REBOOTING.unlink()
    with pytest.raises(Failure, match="reboot_ineffective"):
        closing.allow_reboot(None)


@pytest.mark.parametrize("step", [None, DRIVER], ids=["files", "driver"])
def test_the_next_run_finishes_wherever_one_dies(node, step):
    wanted, left_in = node.declare(8, step), set()
    for _count in node.each_death(lambda: node.site(wanted, "new")):
        left_in.add(node.phase)
        assert node.site(wanted, "new") == []
        assert (node.phase, node.cpus, node.evaluate("START")) == ("open", (8, 8), True)
        assert (node.machine.driver, node.machine.driver_before) == ("new" if step else "old", None)
    assert left_in - {"working"} == {"open", "waiting", "restarting"}


def test_a_change_can_be_withdrawn_wherever_a_run_dies(node):
    for _count in node.each_death(lambda: node.site(node.declare(8))):
        assert node.site(node.declare(4)) == []
        assert (node.phase, node.cpus, node.evaluate("START")) == ("open", (4, 4), True)


def test_modules_return_the_keys_that_they_always_have(node):
    report = {"cost", "changes", "foreign_changes", "closed", "change", "undoing", "drain_reason", "jobs", "status"}
    report |= {"advertised", "expected", "problems", "fit", "raw_lines", "has_raw_lines", "owes_raw_lines"}
    wanted = node.declare(step=DRIVER)
    plan = steps.configure(wanted, Wishes(), False)["plan"]
    assert plan.keys() == report | {"applies_now", "slots", "effects"}
    assert plan["changes"] == [{"cost": "restart", "what": DRIVER.text}]
    assert steps.reopen(wanted, None, False)["plan"].keys() == report
    assert restart.restart(wanted, None, 0, False)["plan"].keys() == report
