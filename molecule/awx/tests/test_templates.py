"""One hand-built node goes through every job template. The tests follow on from each other."""

import json
import re
import time

import pytest

from lab import jobs, wait_for

NODE = "awx1"
REPORTS = "/srv/gpufleet-reports"
KEEP = {"gpufleet_report_host": NODE}
ANSWERS = {
    "gpufleet_max_unavailable": "1",
    "gpufleet_wait": "120",
    "gpufleet_evict_after": "",
    "gpufleet_allow_reboot": "false",
    "maintenance_restart": "",
    "maintenance_retry": "false",
}


@pytest.fixture(scope="module")
def node(lab):
    return lab.node(NODE)


def test_facts_reach_the_cache(launch):
    facts = launch("facts").facts
    assert list(facts) == [NODE]
    assert "NVIDIA A100" in json.dumps(facts[NODE]["gpu"])


def test_the_workflow_hands_on_its_artifacts_and_never_shows_the_token(lab, launch, node):
    before = launch("audit", {**ANSWERS, **KEEP, "gpufleet_fail_on_findings": ""})
    assert before.artifacts["gpufleet_report"]["headline"] == "0 of 2 GPUs advertised, 2 lost. 1 host: 1 fault."
    artifacts = before.artifacts

    plan = launch("plan", {**artifacts, **ANSWERS}, verbosity=3)
    assert not node.exists("/etc/condor/gpufleet")
    artifacts = {**artifacts, **plan.artifacts}

    rollout = launch("rollout", {**artifacts, **ANSWERS}, verbosity=3)
    assert rollout.artifacts["gpufleet_rollout"]["complete"] is True
    assert node.run("cat /etc/condor/tokens.d/00-gpufleet-*").stdout.strip() == lab.token
    artifacts = {**artifacts, **rollout.artifacts}

    after = launch("audit", {**artifacts, **ANSWERS, **KEEP, "gpufleet_fail_on_findings": "false"})
    report = after.artifacts["gpufleet_report"]
    assert report["headline"].startswith("2 of 2 GPUs advertised, 0 lost.")
    assert report["kept_at"] == f"{NODE}:{node.run(f'realpath {REPORTS}/latest').stdout.strip()}"
    assert node.run(f"ls {REPORTS}/latest/").stdout.split() == ["audit.csv", "audit.html", "audit.json"]
    assert json.loads(node.read(f"{REPORTS}/latest/audit.json"))["totals"] == after.artifacts["gpufleet_audit"]

    signature = lab.token.rpartition(".")[2].encode()
    for job in (before, plan, rollout, after):
        assert "means nothing to this release" not in job.output
        assert not job.facts
        assert not [file for file in job.folder.rglob("*") if file.is_file() and signature in file.read_bytes()]


def test_a_node_is_closed_and_reopened_by_limit(lab, launch, node):
    reason = "Fans: {{ 6 * 7 }}, ticket 4711"
    launch("cordon", {"gpufleet_reason": reason}, limit=NODE)
    assert jobs.machine_ad(node)["GPUFleetCordonReason"] == reason
    wait_for(lambda: all(slot.get("GPUFleetCordoned") for slot in lab.slots(NODE)), "the collector to show it")
    assert launch("status").artifacts["gpufleet_status"]["hosts"]["closed"] == [NODE]
    launch("uncordon", limit=NODE)
    assert not jobs.machine_ad(node).get("GPUFleetCordoned")


def test_a_gpu_leaves_and_returns(launch, node):
    gpu = re.findall(r"GPU-[0-9a-f-]+", node.run("nvidia-smi -L").stdout)[0]
    launch("gpu_offline", {"gpufleet_gpu": gpu, "gpufleet_reason": "600"}, limit=NODE)
    assert jobs.machine_ad(node)["GPUFleetOfflineGPUs"] == [gpu]
    assert gpu in launch("gpu_evidence", {"gpufleet_gpu": gpu}, limit=NODE).output
    launch("gpu_repair", ANSWERS)
    assert jobs.machine_ad(node)["GPUFleetOfflineGPUs"] == [gpu], "a repair leaves an administrator's GPU out"
    launch("gpu_online", {"gpufleet_gpu": gpu}, limit=NODE)
    assert not jobs.machine_ad(node).get("GPUFleetOfflineGPUs")


def test_the_self_test_runs(launch, node):
    launch("selftest", {"selftest_runtimes": "bare"})
    assert node.exists("/var/lib/gpufleet/selftest.json")


def test_patch_day_reboots_once_for_the_same_answers(launch, node):
    answers = {
        **ANSWERS,
        "gpufleet_allow_reboot": "true",
        "gpufleet_booted_since": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        **dict.fromkeys(("gpufleet_updated_since", "os_updates_exclude", "gpufleet_reboot_if_required"), ""),
    }
    boots = [node.boot_id()]
    for _launch in range(2):
        assert launch("patch_day", answers).artifacts["gpufleet_rollout"]["complete"] is True
        boots.append(node.boot_id())
    assert all(boots)
    assert boots[0] != boots[1] == boots[2]


def test_the_collection_is_removed(launch, node):
    job = launch("remove", {**ANSWERS, "maintenance_return_to_service": "false"}, limit=NODE)
    assert job.artifacts["gpufleet_rollout"]["complete"] is True
    assert not node.exists("/etc/condor/gpufleet")
