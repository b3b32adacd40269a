"""The startd_gpu role's gate on START, as the tools of each release read and evaluate it."""

import re
import time
from pathlib import Path

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.config import read_config
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.evaluation import evaluate
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.policy import forms_in
from ansible_collections.gpufleet.htcondor.plugins.module_utils._health.health_verdict import OK, Verdict, as_of
from ansible_collections.gpufleet.htcondor.plugins.module_utils._rehearsal import rehearsal

SITE = 'START = false\nSTARTD.START = TARGET.Owner =!= "eve"\nSLOT_TYPE_1_START @=end\n  true // ours\n@end\n'
NOW = int(time.time())
FRESH, EXPIRED = ({"GPUFleetHealthValidUntil": NOW + seconds, "MyCurrentTime": NOW} for seconds in (86400, -1))
GPU_JOB = {"RequestGPUs": 1, "GlobalJobId": "cm#1.0"}
HOLDS_OFFLINE = {**FRESH, "AssignedGPUs": "GPU-a,GPU-b", "OfflineGPUs": "GPU-b, GPU-c"}


def test_the_gate_stops_only_new_gpu_jobs(apply):
    node = apply(SITE, health=True)
    cases = {
        "healthy": (FRESH, GPU_JOB, True),
        "the site's START still holds": (FRESH, {**GPU_JOB, "Owner": "eve"}, False),
        "expired": (EXPIRED, GPU_JOB, False),
        "never published": ({"MyCurrentTime": NOW}, GPU_JOB, False),
        "a CPU job": ({}, {}, True),
        "a job that asks for no GPU": (EXPIRED, {"RequestGPUs": 0}, True),
        "the running job": ({**EXPIRED, "Activity": "Busy", "GlobalJobId": "cm#1.0"}, GPU_JOB, True),
        "a job that would preempt it": ({**EXPIRED, "Activity": "Busy", "GlobalJobId": "cm#2.0"}, GPU_JOB, False),
        "the collector's older copy": ({**EXPIRED, "LastHeardFrom": NOW, "MyCurrentTime": NOW - 9}, GPU_JOB, True),
        "a copy that was sent expired": ({**EXPIRED, "LastHeardFrom": NOW, "MyCurrentTime": NOW}, GPU_JOB, False),
        "a static slot with an offline GPU": (HOLDS_OFFLINE, GPU_JOB, False),
        "its neighbour": ({**HOLDS_OFFLINE, "AssignedGPUs": "GPU-a"}, GPU_JOB, True),
        "a partitionable slot with one": ({**HOLDS_OFFLINE, "PartitionableSlot": True}, GPU_JOB, True),
    }
    assert {name: node.starts(slot, job) for name, (slot, job, _wanted) in cases.items()} == {
        name: wanted for name, (_slot, _job, wanted) in cases.items()
    }


@pytest.mark.parametrize("age", [0, 121, 299])
def test_an_idle_startd_takes_a_claim_on_the_verdict_that_it_last_read(apply, age):
    """In 25.0.8 and kin, cron output reaches the startd's own ad only with MyCurrentTime: in ResMgr::compute_dynamic,
    which is every 300 seconds while idle, and in compute_and_refresh, before it starts a job.
    """
    node = apply(health=True)

    def made(at, last_check):
        verdict = as_of(Verdict(OK, last_check, last_check + 120), at)
        return {"GPUFleetHealthValidUntil": verdict.ad()["GPUFleetHealthValidUntil"], "MyCurrentTime": at}

    last_check = NOW - age - 59
    assert node.starts(made(NOW - age, last_check), GPU_JOB)
    # If no check has followed, the job does not start, whether or not the cron job has noticed.
    late = last_check + 121
    assert not node.starts(made(late, last_check), GPU_JOB)
    assert not node.starts({**made(NOW - age, last_check), "MyCurrentTime": late}, GPU_JOB)


def test_without_the_check_no_verdict_is_needed(apply):
    node = apply(SITE)
    assert (node.starts({}, GPU_JOB), node.starts(HOLDS_OFFLINE, GPU_JOB)) == (True, False)


@pytest.mark.parametrize(("variables", "runs"), [({"health": True}, True), ({}, True), ({"enabled": False}, False)])
def test_the_drivers_version_is_published_wherever_gpus_are_offered(apply, variables, runs):
    assert ("GPUFLEET_HEALTH" in apply(**variables).config.value("STARTD_CRON_JOBLIST")) == runs


def test_the_manuals_requirement_compares_drivers_as_versions(condor_config):
    condor_config("")
    page = (Path(__file__).resolve().parents[3] / "docs/for-job-owners.md").read_text()
    requirement = re.search(r'requirements = (versionGE\(.*"580.95.05"\))', page)[1].replace("TARGET.", "")
    older, newer = (
        ["", "95.1", "570.195.03", "580.65.06", "580.95.04"],
        ["580.95.05", "580.95.10", "580.105.08", "590.44"],
    )
    ads = [{"GPUFleetDriverVersion": version} for version in (*older, *newer)]
    assert evaluate(requirement, [*ads, {}]) == ["false"] * len(older) + ["true"] * len(newer) + ["undefined"]


@pytest.mark.parametrize("later", [SITE, "START = true\n"], ids=["as it was", "the site deletes a form"])
def test_every_form_of_start_is_wrapped_and_stays_valid(apply, condor_config, later):
    node = apply(SITE, health=True)
    assert node.plan.policy.forms["START"] == ["SLOT_TYPE_1_START", "START"]
    condor_config(later + node.text)
    config = read_config()
    assert all("GPUFleetStartHealthy" in config.value(knob) for knob in forms_in(config, "START"))
    assert rehearsal.problems(config) == []
