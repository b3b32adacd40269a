"""The startd_gpu role's gate on START, as the tools of each release read and evaluate it."""

import time

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.config import read_config
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.policy import forms_in, policy_problems

SITE = 'START = false\nSTARTD.START = TARGET.Owner =!= "eve"\nSLOT_TYPE_1_START @=end\n  true // ours\n@end\n'
NOW = int(time.time())
FRESH, EXPIRED = ({"GPUFleetHealthValidUntil": NOW + seconds} for seconds in (86400, -1))
GPU_JOB = {"RequestGPUs": 1, "GlobalJobId": "cm#1.0"}
HOLDS_OFFLINE = {**FRESH, "AssignedGPUs": "GPU-a,GPU-b", "OfflineGPUs": "GPU-b, GPU-c"}


def test_the_gate_stops_only_new_gpu_jobs(apply):
    node = apply(SITE, health=True)
    cases = {
        "healthy": (FRESH, GPU_JOB, True),
        "the site's START still holds": (FRESH, {**GPU_JOB, "Owner": "eve"}, False),
        "expired": (EXPIRED, GPU_JOB, False),
        "never published": ({}, GPU_JOB, False),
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


def test_without_the_check_no_verdict_is_needed(apply):
    node = apply(SITE)
    assert (node.starts({}, GPU_JOB), node.starts(HOLDS_OFFLINE, GPU_JOB)) == (True, False)
    assert "GPUFLEET_HEALTH" not in node.config.value("STARTD_CRON_JOBLIST")


@pytest.mark.parametrize("later", [SITE, "START = true\n"], ids=["as it was", "the site deletes a form"])
def test_every_form_of_start_is_wrapped_and_stays_valid(apply, condor_config, later):
    node = apply(SITE, health=True)
    assert node.plan.policy.forms["START"] == ["SLOT_TYPE_1_START", "START"]
    condor_config(later + node.text)
    config = read_config()
    assert all("GPUFleetHealthValidUntil" in config.value(knob) for knob in forms_in(config, "START"))
    assert policy_problems(config) == []
