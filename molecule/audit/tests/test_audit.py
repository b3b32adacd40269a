"""The audit against real startds. The tests run in order, and the later ones damage the lab further."""

import json

import pytest

from lab import wait_for
from lab.pool import JobState

SITE_FILE = "/etc/condor/config.d/50-site.conf"
FINGERPRINT = "find /etc /usr/local /var/lib/gpufleet -type f -printf '%p %T@\n' 2>&1 | sort; pgrep condor_startd; true"


@pytest.fixture(scope="module")
def audit(lab, tmp_path_factory):
    def run(limit=None, **variables):
        folder = tmp_path_factory.mktemp("report")
        done = lab.playbook("audit", limit=limit, extra_vars={"gpufleet_report_dir": str(folder), **variables})
        assert done.rc == 0, done.output
        report = json.loads((folder / "audit.json").read_text())
        return {"totals": report["totals"], **{node["host"]: node for node in report["nodes"]}}

    return run


@pytest.fixture(scope="module")
def job(lab):
    submitted = lab.submit('request_gpus = 1\nrequirements = Machine == "busy"', script="#!/bin/sh\nsleep 900\n")
    submitted.wait("running")
    return submitted


@pytest.fixture(scope="module")
def fingerprints(lab, job):
    sick = lab.node("sick")
    wait_for(lambda: any("AssignedGPUs" in slot for slot in lab.slots("sick")), "the restarted startd")
    first = sick.run("nvidia-smi -L").stdout.partition("UUID: ")[2][:12]
    sick.write(SITE_FILE, f"OFFLINE_MACHINE_RESOURCE_GPUs = {first}\n")
    sick.run("systemctl reload condor")
    wait_for(lambda: any(slot.get("OfflineGPUs") for slot in lab.slots("sick")), "a GPU to go offline")
    sick.set_hardware({"gpus": [{"model": "t4", "count": 2}, {"model": "t4", "fault": "lost"}]})
    wait_for(lambda: any("AssignedGPUs" in slot for slot in lab.slots("trapped")), "the restarted startd")
    return fingerprint(lab)


@pytest.fixture(scope="module")
def fleet(audit, fingerprints):
    return audit()


def fingerprint(lab):
    return {(node.name, line) for node in lab.nodes for line in node.run(FINGERPRINT).stdout.splitlines()}


def verdicts(node):
    return [(gpu["state"], gpu["stopped_at"], gpu["cause"] and gpu["cause"]["code"]) for gpu in node["gpus"]]


def findings(node):
    return {found["code"]: found["message"] for found in node["findings"] if found["severity"] != "note"}


def test_a_busy_node_with_mig_loses_no_gpu_but_cannot_fence_its_whole_ones(fleet, job):
    node = fleet["busy"]
    assert list(findings(node)) == ["whole_gpus_unfenced"]
    assert verdicts(node) == [("ok", None, None)] * 3
    assert node["advertised_ids"] == 4
    assert [held.split()[0] for gpu in node["gpus"] for held in gpu["jobs"]] == [job.id]


def test_offline_lost_and_absent_gpus_are_told_apart(fleet):
    assert verdicts(fleet["sick"]) == [
        ("explained", "discovered", "gpu_offline"),  # with one GPU lost, discovery lists none
        ("ok", None, None),
        ("lost", "driver", "gpu_lost"),
        ("lost", "bus", "gpu_missing"),
    ]
    assert set(findings(fleet["sick"])) == {"gpu_lost", "gpu_missing", "unusable_gpu_advertised", "discovery_failed"}


def test_a_missing_link_is_named(fleet):
    assert verdicts(fleet["nolink"]) == [("lost", "discovered", "libcuda_link_missing")] * 2


def test_traps_are_named_with_file_and_line(fleet):
    assert verdicts(fleet["trapped"]) == [("lost", "discovered", "command_as_gpu_list")] * 2
    assert f"{SITE_FILE}, line 1" in findings(fleet["trapped"])["command_as_gpu_list"]
    assert f"{SITE_FILE}, line 2" in findings(fleet["trapped"])["gpu_ids_truncated"]


def test_bare_and_unreachable_hosts_are_listed(fleet):
    assert verdicts(fleet["bare"]) == [("lost", "discovered", "htcondor_missing")]
    assert list(findings(fleet["absent"])) == ["host_unreachable"]
    assert (fleet["totals"]["gpus"], fleet["totals"]["gpus_advertised"]) == (12, 4)


def test_the_audit_changed_nothing(lab, fleet, fingerprints, job):
    assert fingerprint(lab) ^ fingerprints == set()
    # The queue learns NumJobStarts only minutes into a job.
    ad = job.ad()
    assert (ad["JobStatus"], ad["NumShadowStarts"]) == (JobState.RUNNING, 1)


def test_without_root_nothing_is_called_lost(audit, fleet):
    node = audit(limit="busy", ansible_become=False)["busy"]
    assert "not_root" in [found["code"] for found in node["findings"]]
    assert node["state"] != "fault", node["findings"]


def test_after_site_the_trapped_node_is_in_order(lab, audit, fleet):
    done = lab.playbook("site", limit="trapped", extra_vars={"gpufleet_roles": ["startd_gpu"]})
    assert done.rc == 0, done.output
    node = audit(limit="trapped")["trapped"]
    assert (verdicts(node), findings(node)) == ([("ok", None, None)] * 2, {})


def test_with_the_collector_down_and_more_damage(lab, audit, fleet, job):
    lab.node("nolink").run("ln -s \"$(ldconfig -p | awk '/libcuda.so.1/ { print $NF }')\" /usr/lib/libcuda.so")
    lab.node("trapped").write(SITE_FILE, "this is no setting\n")
    hang = {"kind": "hang", "program": "condor_gpu_discovery"}
    lab.node("sick").set_hardware({"gpus": [{"model": "t4", "count": 3}], "faults": [hang]})
    lab.cm.run("condor_off -fast -daemon collector")
    wait_for(lambda: lab.cm.run("condor_status -collector", check=False).rc, "the collector to stop")
    after = audit(audit_probe_timeout="8")
    assert verdicts(after["busy"]) == verdicts(fleet["busy"])
    assert list(findings(after["busy"])) == ["whole_gpus_unfenced", "collector_unreachable"]
    assert verdicts(after["nolink"]) == [("lost", "advertised", "startd_stale")] * 2
    assert verdicts(after["trapped"]) == [("unknown", "discovered", "config_invalid")] * 2
    assert after["trapped"]["state"] == "fault"
    assert "did not finish in time" in findings(after["sick"])["discovery_failed"]
