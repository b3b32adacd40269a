"""Four busy nodes get a new driver, two at a time, whatever happens to the controller and the collector."""

import json
import re
import time

from lab import jobs, wait_for
from lab.jobs import HeldJob

NEW = {"nvidia_driver_version": "590.48.01", "startd_gpu_attributes": {"Rack": "r12"}}
FREEZE_THE_BUILD = "until kill -STOP $(pgrep -f 'dkm[s].postinst') 2>/dev/null; do sleep 0.02; done"
AWAIT_THE_RESTART = """until grep -qs '"rollback": {' /var/lib/gpufleet/state.json; do sleep 0.02; done"""
# As a power cut would: the run's module, which holds the lock, and then apt with all that it has started.
CUT_THE_INSTALL = """
kill -9 $(awk -v inode=":$(stat -c %i /var/lib/gpufleet/lock) " 'index($0, inode) { print $5 }' /proc/locks)
kill -9 -- -$(pgrep -ox apt-get)
while systemd-inhibit --list | grep -q APT; do sleep 0.1; done
"""


def kill_during(lab, task, first=lambda: time.sleep(2)):
    def watch(line):
        if line.startswith("TASK") and task in line:
            first()
            return True
        return False

    run = lab.playbook("site", extra_vars=NEW, watch=watch)
    assert not run.recap, run.output
    assert "FAILED" not in run.output


def test_a_busy_fleet_is_upgraded_within_its_budget_and_loses_no_job(lab, closures):
    held = {node.name: HeldJob.start(node, "rollout") for node in lab.nodes}

    plan = lab.playbook("site", extra_vars=NEW, check=True).output
    assert "Plan: 1 closing, 3 queued. Closed: 1 of at most 2." in plan
    assert "Each waits for the canary, which is the first node with these GPUs to get the change" in plan
    assert closures.nodes_closed() == []

    kill_during(lab, "Fetch the driver")
    kill_during(lab, "Make sure that the node is idle", lambda: None)
    [canary] = closures.nodes_closed()
    assert [jobs.machine_ad(node)["Rack"] for node in lab.nodes] == ["r12"] * 4
    held[canary].finish()
    kill_during(lab, "Install and load the driver", lambda: lab.node(canary).run(FREEZE_THE_BUILD, timeout=90))
    lab.node(canary).run(CUT_THE_INSTALL, timeout=30)
    lab.node(canary).reboot()
    assert "nvidia" in lab.node(canary).run("dpkg --audit", check=False).stdout
    kill_during(lab, "Restart, verify and reopen", lambda: lab.node(canary).run(AWAIT_THE_RESTART, timeout=90))
    assert closures.nodes_closed() == [canary]

    lab.cm.run("condor_off -daemon collector")
    try:
        wait_for(lambda: lab.cm.run("condor_status", check=False).rc, "the collector to stop")
        others = [name for name in held if name != canary]
        blind = lab.playbook("site", extra_vars=NEW, limit=others[0])
        assert "Waiting for the collector" in blind.output
        assert (blind.rc, closures.nodes_closed()) == (0, [canary])

        # The first node to be closed keeps its job, so the last must get the place of the second.
        order = []

        def release_jobs(line):
            if closing := re.search(r"Closing (\w+)", line):
                order.append(closing[1])
                if len(order) > 1:
                    held[closing[1]].release()
            # With the collector down, a finished node still owes proof that the pool lists it.
            if "1 waiting, 3 owed" in line:
                held[order[0]].release()

        run = lab.playbook("site", extra_vars={**NEW, "gpufleet_wait": 300}, watch=release_jobs)
    finally:
        lab.cm.run("condor_on -daemon collector")
    assert run.rc == 0, run.output
    assert "[collector_unreachable]" in run.output
    assert re.search(rf"{order[0]} is closed since .* it waits for job {held[order[0]].job.id} of alice", run.output)
    assert closures.most_at_once() == 2
    assert closures.events()[-1][2] == order[0]
    for name in others:
        held[name].finish()
    for node in lab.nodes:
        assert "590.48.01" in node.read("/proc/driver/nvidia/version")
        assert jobs.pool_gpus(node) == set(jobs.hardware_gpus(node))
        assert "GPUFleetCordoned" not in jobs.machine_ad(node)

    again = lab.playbook("site", extra_vars=NEW, env={"ANSIBLE_SHOW_CUSTOM_STATS": "1"})
    assert [recap.changed for recap in again.recap.values()] == [0] * 4
    stats = json.loads(again.output.partition("RUN: ")[2].splitlines()[0])["gpufleet_rollout"]
    assert (stats["done"], stats["complete"], stats["budget"]) == (4, True, 2)
