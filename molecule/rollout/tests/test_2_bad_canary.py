"""A driver that computes wrong results gets no further than its canary."""

from lab import jobs, wait_for

BAD = {"nvidia_driver_version": "600"}


def test_a_bad_canary_is_rolled_back_and_stops_the_rollout_until_the_variables_change(lab, closures):
    before = lab.nodes[0].read("/proc/driver/nvidia/version")
    # The run that finds the fault is not the one that installed the driver.
    lab.playbook("site", extra_vars=BAD, limit="r1", watch=lambda line: "Store on the node what is left" in line)
    assert "600.10.01" in lab.node("r1").read("/proc/driver/nvidia/version")
    run = lab.playbook("site", extra_vars=BAD, limit="r1,r2,r3")
    assert [name for name, recap in run.recap.items() if recap.failed] == ["r1"], run.output
    assert "takes jobs again" in run.output
    assert "[rollout_halted] No further node is closed, since the change failed on r1" in run.output
    assert all(node.read("/proc/driver/nvidia/version") == before for node in lab.nodes)
    assert len(jobs.gpu_report(lab.node("r1"))["cuda"]) == 1
    wait_for(lambda: any("GPUFleetFailure" in slot for slot in lab.slots("r1")), "the collector to show the failure")

    again = lab.playbook("site", extra_vars=BAD, limit="r1,r2")
    assert "[change_rejected]" in again.output
    assert [recap.changed for recap in again.recap.values()] == [0, 0]
    without_it = lab.playbook("site", extra_vars=BAD, limit="r2")
    assert "Waiting for the failure on r1 to be cleared." in without_it.output
    assert closures.nodes_closed() == ["r1"]

    assert lab.playbook("site", limit="r1").rc == 0
    assert "GPUFleetFailure" not in jobs.machine_ad(lab.node("r1"))
