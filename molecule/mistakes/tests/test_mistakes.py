"""An administrator makes one mistake after another on a busy node, and both jobs end with one start."""

import os
import random
import re
from pathlib import Path

import pytest

from lab import jobs, policies, wait_for

NODE = "erring"
SITE_FILE = "/etc/condor/config.d/50-mistake"
PREEMPT_TYPO = "PREEMPT = (time() - EnteredCurrentActivity) > 7*24"
# As people type them, by the type that HTCondor's table gives the knob.
MISTYPED = {
    "BOOL": ["yes", "no", "on", '"true"', "True # for now", "Flase"],
    "INT": ["10G", "2h", "5 min", "1,000", '"60"', "-1", "0", "99999999999", "60 # seconds"],
    "LONG": ["10G", "2 hours", "-1"],
    "DOUBLE": ["50%", "1,5", "-1"],
    "PATH": ["/no/such/folder/file", '"/tmp/x"', "~/x"],
}


@pytest.mark.parametrize(
    ("line", "words", "check"),
    [
        ("RESERVED_DISK = 10G", "RESERVED_DISK (10G)", True),
        ("NOT_RESPONDING_TIMEOUT = 2h", "NOT_RESPONDING_TIMEOUT (2h)", False),
        ("UPDATE_COLLECTOR_WITH_TCP = yes", "UPDATE_COLLECTOR_WITH_TCP", False),
    ],
)
def test_a_line_that_would_kill_the_startd_is_refused_in_htcondors_words(busy, line, words, check):
    said = busy.play(fails=True, check=check, startd_gpu_config=f"# Ticket 7\n{line}")
    assert (
        f"[policy_invalid] startd_gpu_config, line 2: `{line}`. A test copy of HTCondor, started with that line, exits"
        in said
    )
    assert words in said.partition("and says:")[2]


def test_an_unbalanced_bracket_is_blamed_on_the_sites_own_line(busy):
    busy.node.write(SITE_FILE, "# Ours\nSTART = (Cpus > 0\nSTART = $(START) && Memory > 0\n")
    said = busy.play(fails=True)
    assert f"[policy_invalid] {SITE_FILE}, line 2: `START = (Cpus > 0`." in said
    assert "startd.conf" not in said


def test_a_preempt_that_would_evict_is_refused_naming_the_jobs(busy):
    said = busy.play(fails=True, startd_gpu_config=PREEMPT_TYPO)
    assert f"[policy_harms_jobs] startd_gpu_config, line 1: `{PREEMPT_TYPO}`" in said
    assert all(f"job {job.id} of alice would be evicted" in said for job in busy.jobs)


def test_no_cordon_loads_such_a_line_from_the_sites_files(busy):
    busy.node.write(SITE_FILE, f"{PREEMPT_TYPO}\n")
    assert f"[policy_harms_jobs] {SITE_FILE}, line 1" in busy.play("cordon", fails=True, gpufleet_reason="fans")


def test_a_start_that_admits_no_job_is_refused_and_its_effect_foreseen(busy):
    said = busy.play(fails=True, startd_gpu_config="START = Cpus > 0 && TARGET.RequestMemroy < 4096")
    assert "[start_admits_no_job] startd_gpu_config, line 1" in said
    assert "`TARGET.RequestMemroy < 4096`. Neither the slot nor any job seen here has RequestMemroy." in said

    jobs.gpu_report(busy.node)
    wait_for(lambda: busy.node.exists("/srv/condor/log/startd_history"), "the startd's history")
    said = busy.play(check=True, startd_gpu_config="START = TARGET.WantDocker =!= true")
    assert "Of 3 running and recent jobs, 1 would no longer start here." in said


def test_a_node_whose_probe_fails_is_not_done_and_the_audit_says_why(busy, tmp_path):
    gated = {"startd_gpu_config": "START = NODE_IS_HEALTHY =?= true"}
    said = busy.play(**gated, gpufleet_accept=["start_admits_no_job", "halted_elsewhere"])
    assert f"Trying the new lines of startd_gpu_config on {NODE} as a canary." in said

    said = busy.play(**gated)
    assert "Still owed: admit jobs to its GPUs" in said
    assert "The clause that refuses is `NODE_IS_HEALTHY =?= true`" in said
    assert busy.findings(tmp_path)["start_admits_no_job"]["severity"] == "fault"
    assert "Done." in busy.play()


def test_a_waiting_line_keeps_the_health_check_from_a_reconfig_and_the_bad_gpu_gets_no_job(busy):
    busy.node.write(SITE_FILE, "RESERVED_DISK = 10G\n")
    busy.node.set_hardware({"gpus": [{"model": "a100", "count": 2}, {"model": "a100", "fault": "lost"}]})
    wait_for(lambda: jobs.machine_ad(busy.node)["GPUFleetHealthCode"] == "policy_invalid", "the check to give up")
    assert f"{SITE_FILE}, line 1" in jobs.machine_ad(busy.node)["GPUFleetHealthProblem"]
    assert policies.was_turned_away(jobs.submit_gpu_report(busy.node))

    busy.node.run(f"rm {SITE_FILE}")
    wait_for(lambda: jobs.machine_ad(busy.node).get("GPUFleetOfflineGPUs"), "the GPU to go offline")


def test_a_purged_hook_is_put_back_by_the_health_check(busy):
    wait_for(lambda: jobs.machine_ad(busy.node)["GPUFleetHealth"] == "ok", "a good verdict")
    offline = jobs.machine_ad(busy.node).get("GPUFleetOfflineGPUs")
    busy.node.run("rm /etc/condor/config.d/zz-gpufleet.conf; systemctl reload condor")
    wait_for(lambda: "Put back" in busy.node.run("journalctl -u 'gpufleet-health@*'").stdout, "the hook")
    ad = jobs.machine_ad(busy.node)
    assert ("GPUFleetConfiguredWith" in ad, ad.get("GPUFleetOfflineGPUs")) == (True, offline)


def test_no_mistyped_value_of_any_knob_costs_a_job(lab, busy):
    table = busy.node.run("condor_config_val -root-config /dev/null -dump -verbose -info").stdout
    knobs = re.findall(rf"^(\w+) = .*\n(?: #.*\n)*? # expected values : ({'|'.join(MISTYPED)})", table, re.MULTILINE)
    dice = random.Random(14)
    sample = dice.sample(knobs, 300 if os.environ.get("GPUFLEET_TEST_ALL") else 6)
    lines = [f"{knob} = {dice.choice(MISTYPED[kind])}" for knob, kind in sample]
    run = lab.playbook(Path(__file__).with_name("lines.yml"), hosts=NODE, extra_vars={"lines": lines})
    assert (run.rc, run.output.count("(item=")) == (0, len(lines)), run.output
