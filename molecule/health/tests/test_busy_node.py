"""GPUs and the driver fail under a running job, which never notices."""

import time

import pytest

from lab import JobState, jobs, wait_for

REASON = 'ticket 7: "fan" costs $(HOME) \\ # more'
LAST_ADDRESS = "0000:1c:00.0"
PUBLISHER = "$(pgrep -u condor -f gpufleet-health-ad)"

pytestmark = pytest.mark.usefixtures("held")


def hardware(last=None, **description):
    return {"gpus": [{"model": "a100", "count": 2}, {"model": "a100", **(last or {})}], **description}


def cpu_job_runs(lab, node):
    """It also shows that the negotiator has been round since an earlier job was submitted."""
    return lab.submit(jobs.on(node), script="#!/bin/sh\necho ran\n").output() == "ran\n"


def test_an_administrator_takes_out_the_gpu_of_a_running_job_and_returns_it(node, gpus, play, held):
    started = jobs.startd_started(node)
    unknown = play("gpu_offline", fails=True, gpufleet_gpu="0000:99:00.0")
    assert "[gpu_unknown]" in unknown.output
    assert all(gpu in unknown.output for gpu in gpus)

    preview = play("gpu_offline", check=True, gpufleet_gpu=gpus[0])
    assert f"+STARTD.OFFLINE_MACHINE_RESOURCE_GPUs = $(OFFLINE_MACHINE_RESOURCE_GPUs) {gpus[0]}" in preview.output
    assert not node.exists("/etc/condor/gpufleet/offline.conf")

    run = play("gpu_offline", gpufleet_gpu="00000000:1A:00.0", gpufleet_reason=REASON)
    assert f"job {held.job.id} of" in run.output
    ad = jobs.machine_ad(node)
    assert (ad["OfflineGPUs"], ad["GPUFleetOfflineGPUs"]) == (gpus[0], [gpus[0]])
    assert (ad["GPUFleetOfflineBy"], ad["GPUFleetOfflineReasons"]) == (["administrator"], [REASON])
    assert started <= ad["GPUFleetOfflineSince"][0] <= time.time()
    assert play("gpu_offline", gpufleet_gpu=gpus[0][:12].upper(), gpufleet_reason=REASON).recap["ailing"].changed == 0

    assert "is in service" in play("gpu_online", gpufleet_gpu=gpus[0]).output
    assert not {"OfflineGPUs", "GPUFleetOfflineGPUs"} & {name for name, value in jobs.machine_ad(node).items() if value}
    assert (jobs.startd_started(node), held.is_alive()) == (started, True)


def test_a_lost_gpu_gets_no_more_jobs(lab, node, gpus, play, audit, ad_when):
    # Its claim is there for the next job to reuse, as the schedd does with a full queue.
    victim = jobs.HeldJob.start(node, "victim", f'request_gpus = 1\nrequire_gpus = DeviceUuid == "{gpus[2][4:]}"')
    neighbour = jobs.HeldJob.start(node, "neighbour")
    queued = [jobs.submit_gpu_report(node) for _job in range(2)]
    node.set_hardware(hardware({"fault": "lost"}))
    ad = ad_when(OfflineGPUs=gpus[2])
    assert (ad["GPUFleetOfflineBy"], ad["GPUFleetHealth"]) == (["health check"], "ok")

    victim.finish()
    assert cpu_job_runs(lab, node)
    assert [job.state() for job in queued] == [JobState.IDLE] * 2
    neighbour.finish()
    assert all(gpus[1] in job.output() and gpus[2] not in job.output() for job in queued)

    run = play("site")
    assert run.recap["ailing"].changed == 0
    assert "[gpu_unhealthy]" in run.output
    assert "Done. The startd advertises 2 GPUs." in run.output
    card = audit()["gpus"][2]
    assert (card["state"], card["offline_by"], card["offline_since"]) == (
        "lost",
        "health check",
        ad["GPUFleetOfflineSince"][0],
    )
    assert card["serial"]

    assert "[gpu_still_faulty]" in play("gpu_online", fails=True, gpufleet_gpu=card["serial"]).output
    node.set_hardware(hardware())
    assert play("gpu_online", gpufleet_gpu=LAST_ADDRESS).recap["ailing"].changed == 1
    assert jobs.machine_ad(node)["GPUs"] == 2


def test_a_failed_driver_closes_the_node_to_gpu_jobs_until_it_works_again(lab, node, ad_when):
    node.set_hardware(hardware(driver={"library": "550.90.07"}))
    ad_when(GPUFleetHealth="failed", GPUFleetHealthCode="driver_mismatch")
    queued = jobs.submit_gpu_report(node)
    assert cpu_job_runs(lab, node)
    assert queued.state() == JobState.IDLE

    node.set_hardware(hardware())
    queued.wait()
    assert not jobs.machine_ad(node).get("OfflineGPUs")


def test_no_reconfig_is_sent_onto_a_broken_site_file(node, gpus, ad_when, held):
    node.write("/etc/condor/config.d/50-edited", "WANT_VACATE = (true &&\n")
    node.set_hardware(hardware({"readings": {"remapped_failed": 1}}))
    assert not ad_when(GPUFleetHealth="failed", GPUFleetHealthCode="policy_invalid").get("OfflineGPUs")

    node.run("rm /etc/condor/config.d/50-edited")
    assert ad_when(GPUFleetHealth="ok", OfflineGPUs=gpus[2])["GPUFleetOfflineCodes"] == ["row_remap_failed"]
    assert held.is_alive()


def test_a_verdict_expires_inside_htcondor_when_nothing_of_ours_runs(lab, node, play):
    node.run(f"systemctl stop 'gpufleet-health@*'; kill -STOP {PUBLISHER}")
    wait_for(lambda: jobs.machine_ad(node)["GPUFleetHealthValidUntil"] < time.time() - 1, "the verdict to expire")
    queued = jobs.submit_gpu_report(node)
    assert cpu_job_runs(lab, node)
    assert (queued.state(), jobs.machine_ad(node)["GPUFleetHealth"]) == (JobState.IDLE, "ok")

    node.run(f"kill -CONT {PUBLISHER}")
    assert "check the GPUs' health every 600 seconds" in play("site", startd_gpu_health_period=600).output
    queued.wait()
