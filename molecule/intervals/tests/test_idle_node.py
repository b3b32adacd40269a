"""Only the collector is asked here: a query of the startd itself would have it make its ad afresh."""

import json
import time

import pytest

from lab import jobs, policies, wait_for

PUBLISHER = "$(pgrep -u condor -f gpufleet-health-ad)"


@pytest.fixture
def node(lab):
    yield lab.node("idler")
    lab.remove_all_jobs("idler")


def listed(lab, node, **values):
    def look():
        return next((ad for ad in lab.slots(node.name) if values.items() <= ad.items()), None)

    return wait_for(look, f"the collector to show {values}", interval=2)


def outlast(valid_until):
    wait_for(lambda: time.time() > valid_until + 1, "the verdict to expire")


def last_verdict(node):
    return json.loads(node.read("/run/gpufleet/health.json"))


def test_a_job_starts_on_a_node_that_was_idle_for_longer_than_a_verdict_lives(lab, node):
    assert node.run("condor_config_val -subsystem STARTD UPDATE_INTERVAL").stdout == "300\n"
    listed(lab, node, GPUFleetHealth="ok")
    outlast(last_verdict(node)["valid_until"])
    job = jobs.submit_gpu_report(node)
    assert json.loads(job.output())["cuda"] == jobs.hardware_gpus(node)
    assert "LastRejMatchTime" not in job.ad()


def test_a_job_can_require_a_driver_and_starts_once_the_node_has_it(lab, node):
    listed(lab, node, GPUFleetDriverVersion="550.163.01")

    def needing(version):
        wanted = f'Machine == "{node.name}" && versionGE(TARGET.GPUFleetDriverVersion, "{version}")'
        return jobs.submit_gpu_report(node, description=f"requirements = {wanted}")

    # As text, it would come after the node's.
    needing("550.90.07").wait()
    waiting = needing("580.95.05")
    wait_for(lambda: "LastRejMatchTime" in waiting.ad(), "the negotiator to find no node")
    assert not waiting.ad().get("NumJobStarts")
    node.set_hardware({"gpus": [{"model": "a100"}], "driver": {"loaded": "580.105.08"}})
    if node.htcondor < (25, 11):
        # These releases tell the collector only with their next update, which a reconfig brings forward.
        wait_for(lambda: jobs.machine_ad(node)["GPUFleetDriverVersion"] == "580.105.08", "the startd to see it")
        node.run("condor_reconfig -daemon startd")
    listed(lab, node, GPUFleetDriverVersion="580.105.08")
    assert waiting.wait()["ExitCode"] == 0


def test_a_dead_check_shuts_the_gate_although_the_collector_has_not_heard(lab, node):
    listed(lab, node, NumDynamicSlots=0)
    node.run(f"systemctl stop 'gpufleet-health@*'; kill -STOP {PUBLISHER}")
    try:
        outlast(last_verdict(node)["valid_until"])
        assert policies.was_turned_away(policies.submit(node, "request_gpus = 1"))
    finally:
        node.run(f"systemctl start gpufleet-health@15.timer; kill -CONT {PUBLISHER}")
