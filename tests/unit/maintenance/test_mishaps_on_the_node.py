"""Files that are lost or cut short, a clock that was ahead, and a startd that dies of a reconfig."""

import re
from dataclasses import replace

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._health import gpu_record, offline
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance import (
    config_files,
    restoration,
    state,
    steps,
)
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance.assessment import Wishes
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance.own_cordon import set_cordon
from ansible_collections.gpufleet.htcondor.plugins.module_utils._policy_trial import admission
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system import paths
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure, Problem

YEAR = 365 * 86400


def test_cordons_outlast_the_loss_of_the_state(node):
    set_cordon('a "bad" $(DIMM)', False, "hardware")
    set_cordon("patch day", False)
    before = state.load().cordons
    paths.STATE.write_text("")
    assert node.site(node.declare()) == ["state_damaged"]
    paths.STATE.unlink()
    assert node.site(node.declare(8)) == []
    assert (state.load().cordons, node.evaluate("START")) == (before, False)


def test_so_does_one_of_release_0_2_0_but_no_closure_for_maintenance(node):
    set_cordon("fans", False)
    file = paths.CONFIG_DIR / config_files.CORDON
    file.write_text(re.sub("# On record.*\n", "", file.read_text()))
    paths.STATE.unlink()
    assert state.load().cordon.reason == "fans"
    file.write_text(file.read_text().replace("administrator", "maintenance"))
    assert state.load() == state.State()


def test_outages_outlast_the_loss_of_their_record(node):
    outage = gpu_record.Outage("administrator", "Xid 79 $(X)", 5)
    card = gpu_record.Card("0000:1a:00.0", "GPU-aaaaaaaa-0000").with_outage(outage)
    config_files.install(offline.files_for([card, gpu_record.Card("0000:1b:00.0", "GPU-bbbbbbbb-0000")]))
    paths.GPUS.unlink()
    assert gpu_record.load() == [card]


@pytest.mark.parametrize("name", ["HOOK", "main.conf", "startd.conf", "cordon.conf"])
@pytest.mark.parametrize("left", [None, 0, 0.5, 0.95], ids=["deleted", "emptied", "halved", "nearly whole"])
def test_a_file_that_is_lost_or_cut_short_is_put_back_and_loaded(node, name, left):
    set_cordon("fans", False)
    file = paths.HOOK if name == "HOOK" else paths.CONFIG_DIR / name
    whole = file.read_text()
    file.unlink() if left is None else file.write_text(whole[: int(len(whole) * left)])
    with pytest.raises(Failure, match=f"own_files_damaged.*{file.name}"):
        restoration.require_intact(check_mode=False)

    node.events = []
    assert restoration.restore_files() == [str(file)]
    assert (file.read_text(), node.events[-1], node.evaluate("START")) == (whole, "reconfig", False)
    assert restoration.restore_files() == []
    assert node.events.count("reconfig") == 1


def test_check_mode_foresees_that(node):
    paths.HOOK.unlink()
    restoration.require_intact(check_mode=True)
    plan = steps.configure(node.declare(), Wishes(), True)["plan"]
    assert plan["changes"] == [{"cost": "reconfig", "what": "restore the collection's own files"}]


def test_no_run_that_dies_leaves_a_file_that_seems_damaged(node):
    node.site(node.declare(raw="A = 1\nB = 2\n"))
    set_cordon("fans", False)

    def run():
        node.site(node.declare(raw="A = 1\n"))
        set_cordon(None, False)

    assert not any(restoration.damage() for _count in node.each_death(run))


def test_a_policy_that_was_dated_by_a_clock_a_year_ahead_is_dated_again(node):
    limited = node.declare(raw="GPUFLEET_LIMIT_TERMS = 12h\n")
    node.machine.now += YEAR
    node.site(limited)
    node.machine.now -= YEAR
    node.site(limited)
    assert abs(int(node.machine.loaded["GPUFLEET_LIMIT_SINCE"]) - node.machine.now) < 60
    assert not steps.configure(limited, Wishes(), True)["changed"]


def test_the_time_to_an_eviction_runs_from_when_that_clock_was_set_right(node):
    node.machine.jobs = [1]
    node.machine.now += YEAR
    node.close(node.declare(8))
    node.machine.now -= YEAR
    node.close(node.declare(8), evict_after=60)
    assert not node.evaluate("PREEMPT")
    node.machine.now += 60
    node.close(node.declare(8), evict_after=60)
    assert node.evaluate("PREEMPT")


def test_a_startd_that_dies_of_a_reconfig_is_started_on_the_last_good_files_and_that_is_remembered(node):
    fatal = node.declare(raw="FATAL = 1\n")
    assert node.site(fatal) == ["startd_died", "rolled_back"]
    assert node.machine.pid
    assert "FATAL" not in node.machine.loaded
    assert "exited" in node.machine.loaded["GPUFLEETFAILURE"]
    assert node.site(fatal) == ["change_rejected"]
    assert node.site(replace(fatal, declared="newer release", formerly_declared=fatal.declared)) == ["change_rejected"]
    assert node.site(node.declare(raw="A = 1\n")) == []
    assert state.load().rejection is None


@pytest.mark.parametrize(("cpus", "codes"), [(4, ["start_admits_no_job", "rolled_back"]), (8, ["start_admits_no_job"])])
def test_a_change_after_which_no_job_can_start_halts_the_rollout(node, monkeypatch, cpus, codes):
    def start_problem(_snapshot):
        return Problem(admission.NO_JOB, "The probe is gone.", "") if "NO_PROBE" in node.machine.loaded else None

    monkeypatch.setattr(admission, "standing_problem", start_problem)
    change = node.declare(cpus, raw="NO_PROBE = 1\n")
    assert node.site(change) == codes
    assert (node.phase, node.machine.loaded["GPUFLEETFAILURE"]) == ("open", '"The probe is gone."')
    assert node.site(replace(change, accept=[admission.NO_JOB]), retry=True) == []
    assert state.load().rejection is None


def test_new_raw_lines_wait_for_leave_and_a_new_comment_does_not(node):
    plan = steps.configure(node.declare(raw="A = 1\n"), Wishes(raw_lines=False), False)["plan"]
    assert (plan["owes_raw_lines"], node.events) == (True, [])
    assert steps.configure(node.declare(raw="A = 1\n"), Wishes(), False)["plan"]["has_raw_lines"]
    assert steps.configure(node.declare(raw="# why\nA = 1\n"), Wishes(raw_lines=False), False)["changed"]
