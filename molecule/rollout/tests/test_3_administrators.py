"""What people do beside a rollout: cordon a node, start a second run, and lose patience."""

import concurrent.futures

import pytest

from lab import jobs, wait_for
from lab.jobs import HeldJob

REASON = 'Zoë\'s "fans", $(HOSTNAME) \\ #4711'
RESTART = {"maintenance_restart": "true"}


@pytest.mark.extended
def test_an_administrators_cordon_outlasts_maintenance_and_uses_the_budget(lab, closures):
    node, other = lab.node("r1"), lab.node("r2")
    held = HeldJob.start(node, "cordoned")
    assert "gpufleet_reason" in lab.playbook("cordon", limit="r1").output
    run = lab.playbook("cordon", limit="r1", extra_vars={"gpufleet_reason": REASON})
    assert f"Still running: job {held.job.id}" in run.output
    since, queued = jobs.machine_ad(node)["GPUFleetCordonSince"], jobs.submit_gpu_report(node)
    wait_for(lambda: all(slot.get("GPUFleetCordoned") for slot in lab.slots("r1")), "the collector to show the cordon")

    full = lab.playbook("site", limit="r2", extra_vars={**RESTART, "gpufleet_max_unavailable": "1"})
    assert "1 of them outside this run" in full.output
    assert closures.nodes_closed() == ["r1"]

    held.finish()
    node.reboot()
    started = {one: jobs.startd_started(one) for one in (node, other)}
    run = lab.playbook("site", limit="r1,r2", host_vars={"r1": RESTART})
    assert run.rc == 0, run.output
    # r2 has remembered the request of the run in which it did not get its turn.
    assert all(jobs.startd_started(one) > at for one, at in started.items())
    ad = jobs.machine_ad(node)
    assert (ad["GPUFleetCordonReason"], ad["GPUFleetCordonSince"], ad["GPUFleetCordonedBy"]) == (
        REASON,
        since,
        "administrator",
    )
    assert queued.ad()["NumJobStarts"] == 0

    run = lab.playbook("uncordon", limit="r1,r2")
    assert (run.recap["r1"].changed, run.recap["r2"].changed) == (1, 0)
    queued.wait()


@pytest.mark.extended
def test_a_startd_that_was_turned_off_stays_off(lab):
    node = lab.node("r4")
    node.run("condor_off -peaceful -daemon startd")
    wait_for(lambda: node.run("pgrep condor_startd", check=False).rc, "the startd to stop")
    run = lab.playbook("site", limit="r4")
    assert "Someone has stopped the startd" in run.output
    assert (run.rc, run.recap["r4"].changed) == (0, 0)
    node.run("condor_on -daemon startd")


def test_jobs_are_evicted_only_when_asked_and_two_runs_do_the_work_once(lab, closures):
    node = lab.node("r3")
    held = HeldJob.start(node, "evicted")
    reload = {"nvidia_driver_parameters": {"NVreg_EnableGpuFirmware": 0}}
    assert (
        lab.playbook("site", limit="r3", extra_vars={**reload, "gpufleet_wait": 0, "gpufleet_evict_after": "3600"}).rc
        == 0
    )
    assert "Closed until site finishes" in lab.playbook("uncordon", limit="r3").output
    assert held.is_alive()

    count_starts = "grep -c 'STARTING UP' /var/log/condor/StartLog"
    starts = int(node.run(count_starts).stdout)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        variables = {**reload, "gpufleet_evict_after": "1"}
        runs = list(pool.map(lambda _run: lab.playbook("site", limit="r3", extra_vars=variables), range(2)))
    assert [run.rc for run in runs] == [0, 0], runs[0].output + runs[1].output
    assert sorted("A later run has taken the node over" in run.output for run in runs) == [False, True]
    assert int(node.run(count_starts).stdout) == starts + 1
    assert "EnableGpuFirmware: 0" in node.read("/proc/driver/nvidia/params")
    held.release()
    assert held.job.wait()["NumJobStarts"] == 2
    assert closures.nodes_closed() == ["r3"]
