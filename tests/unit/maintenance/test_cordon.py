"""Closing a node, for maintenance and for an administrator."""

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.config import read_config
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance import (
    cordon,
    restart,
    state,
    steps,
)
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance.own_cordon import set_cordon
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system import paths
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.files import write_atomically


def test_every_form_of_start_is_shut_and_keeps_its_value_for_the_running_job(node):
    write_atomically(paths.CONFIG_D / "more", "SLOT_TYPE_1_START = true\n")
    node.close(node.declare(8))
    for knob in ("START", "SLOT_TYPE_1_START"):
        assert node.evaluate(knob) is False
        assert node.evaluate(knob, {"Activity": "Busy", "GlobalJobId": "a"}, GlobalJobId="a") is True
        assert node.evaluate(knob, {"Activity": "Busy", "GlobalJobId": "a"}, GlobalJobId="b") is False


def test_a_startd_that_ignores_the_cordon_is_not_idle_and_is_not_restarted(node):
    node.machine.deaf = True
    assert node.site(node.declare(8)) == ["cordon_ineffective"]
    assert not cordon.is_idle(read_config())
    assert not restart.restart(node.declare(8), None, 0, False)["changed"]


def test_a_policy_that_would_kill_the_startd_is_never_loaded(node):
    write_atomically(paths.CONFIG_D / "typo", "PREEMPT = (1 +\n")
    with pytest.raises(Failure, match="policy_invalid"):
        set_cordon("fans", False)
    assert node.events == []


@pytest.mark.parametrize(
    ("after", "drained", "evicts"), [(None, False, False), (61, False, False), (60, False, True), (60, True, False)]
)
def test_jobs_are_evicted_only_when_asked_for_and_overdue(node, after, drained, evicts):
    node.machine.jobs, node.machine.drained = [1], drained
    node.close(node.declare(8))
    node.machine.now += 60
    node.close(node.declare(8), evict_after=after)
    assert node.evaluate("PREEMPT") is evicts
    node.close(node.declare(8))
    assert node.evaluate("PREEMPT") is False


@pytest.mark.parametrize("cpus", [8, 13], ids=["verified", "rolled back"])
def test_no_change_lifts_the_administrators_cordon(node, cpus):
    set_cordon("fans", False)
    node.site(node.declare(cpus))
    assert (node.phase, state.load().cordon.reason, node.evaluate("START")) == ("open", "fans", False)
    set_cordon(None, False)
    assert node.evaluate("START")


def test_lifting_it_leaves_a_node_closed_that_waits_for_a_change(node):
    set_cordon("fans", False)
    node.close(node.declare(8))
    set_cordon(None, False)
    assert (node.phase, node.evaluate("START")) == ("waiting", False)


def test_check_mode_touches_nothing(node):
    assert set_cordon("fans", True)["changed"]
    assert steps.close(node.declare(8), None, steps.Closing(False, None, False, False), True)["changed"]
    assert node.events == []


def test_a_second_try_sets_it_wherever_the_first_dies(node):
    for count in node.each_death(lambda: set_cordon("fans", False)):
        assert set_cordon("fans", False)["changed"]
        assert not node.evaluate("START"), count


def test_site_finishes_lifting_it_wherever_a_run_dies(node):
    set_cordon("fans", False)
    for count in node.each_death(lambda: set_cordon(None, False)):
        node.site(node.declare())
        assert node.evaluate("START") is (count > 0)


def test_a_second_try_lifts_it_wherever_the_first_dies(node):
    set_cordon("fans", False)
    for count in node.each_death(lambda: set_cordon(None, False)):
        set_cordon(None, False)
        assert node.evaluate("START"), count


def test_cordons_stack_and_each_is_lifted_by_its_name(node):
    set_cordon("bad DIMM", False, "Hardware ")
    set_cordon("patch day", False)
    assert node.evaluate("GPUFLEETCORDONED")
    assert state.load().cordon.reason == "patch day; hardware: bad DIMM"

    said = set_cordon(None, False)["summary"]
    assert said[0].endswith("It said: patch day")
    assert (said[1], node.evaluate("START")) == ("Cordoned: hardware: bad DIMM", False)
    assert "no unnamed cordon" in set_cordon(None, False)["summary"][0]
    set_cordon(None, False, "hardware")
    assert node.evaluate("START")


def test_replacing_a_cordon_says_what_it_said(node):
    set_cordon("bad DIMM", False)
    assert set_cordon("patch day", False)["summary"][0].endswith("It said: bad DIMM")
    assert set_cordon("patch day", False)["summary"] == ["Cordoned: patch day"]


def test_a_name_that_could_be_more_than_text_is_refused(node):
    with pytest.raises(Failure, match="gpufleet_cordon_name"):
        set_cordon("fans", False, "$(X)")
    assert node.events == []
