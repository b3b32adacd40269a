"""New raw lines go to one node first, and a failure there keeps them from the rest."""

import json

from lab import jobs, wait_for

NODES = ["canary1", "canary2", "canary3"]
FLEET = ",".join(NODES)
# The throwaway starts no cron job, so only the real startd meets this one.
KILLER = """\
STARTD_CRON_JOBLIST = $(STARTD_CRON_JOBLIST) KILLER
STARTD_CRON_KILLER_EXECUTABLE = /usr/local/bin/kill-startd
STARTD_CRON_KILLER_MODE = OneShot
"""


def site(lab, hosts=FLEET, **variables):
    return lab.playbook("site", hosts=hosts, extra_vars=variables)


def test_an_idle_canary_goes_first_and_the_rest_follow_in_the_same_run(lab):
    assert site(lab, gpufleet_max_unavailable="100%").rc == 0
    held = jobs.HeldJob.start(lab.node("canary1"), "first")
    run = site(lab, startd_gpu_config="Shelf = 7\nSTARTD_ATTRS = $(STARTD_ATTRS) Shelf", gpufleet_max_unavailable="0%")
    assert "Trying the new lines of startd_gpu_config on canary2 as a canary." in run.output, run.output
    assert "Pass 2: 1 done, 2 reconfiguring." in run.output
    assert [jobs.machine_ad(lab.node(name))["Shelf"] for name in NODES] == [7] * 3

    run = site(lab, startd_gpu_config="PREEMPT = TotalJobRunTime > 60")
    assert "[rollout_halted]" in run.output, run.output
    assert [recap.changed for recap in run.recap.values()] == [0] * 3
    held.finish()


def test_a_startd_that_dies_all_the_same_is_back_at_once_and_halts_every_run(lab, tmp_path):
    first = lab.node("canary1")
    wait_for(lambda: len(lab.slots("canary1")) == 1, "the claim to end")
    first.write("/usr/local/bin/kill-startd", '#!/bin/sh\necho "$PPID" > /tmp/doomed\n', mode=0o755)
    first.run("systemd-run sh -c 'until [ -s /tmp/doomed ]; do sleep 0.1; done; kill -9 $(cat /tmp/doomed)'")
    run = site(lab, hosts="canary1,canary2", startd_gpu_config=KILLER)
    assert "[startd_died]" in run.output, run.output
    assert (run.recap["canary1"].failed, run.recap["canary2"].changed) == (1, 0)
    assert "KILLER" not in first.read("/etc/condor/gpufleet/extra.conf")
    assert len(jobs.gpu_report(first)["cuda"]) == 1

    again = site(lab, hosts="canary1,canary2", startd_gpu_config=KILLER, gpufleet_report_host="cm")
    assert "[change_rejected]" in again.output, again.output
    other_rack = site(lab, hosts="canary3", startd_gpu_config=KILLER, gpufleet_accept=[])
    assert ("[halted_elsewhere]" in other_rack.output, other_rack.recap["canary3"].changed) == (True, 0)
    lab.playbook("audit", hosts="canary1", extra_vars={"gpufleet_report_dir": str(tmp_path)})
    findings = json.loads((tmp_path / "audit.json").read_text())["nodes"][0]["findings"]
    assert "rollout_halted" in [found["code"] for found in findings]

    assert site(lab).rc == 0
    assert "GPUFleetFailure" not in jobs.machine_ad(first)


def test_a_dead_node_is_named_until_it_is_declared(lab):
    fleet = {"hosts": "canary2,dead", "host_vars": {"dead": {"ansible_ssh_args": "-o ProxyCommand=false"}}}
    run = lab.playbook("site", **fleet, extra_vars={"startd_gpu_discovery_timeout": 99})
    assert "dead is down or unreachable" in run.output, run.output
    run = lab.playbook("site", **fleet, extra_vars={"startd_gpu_discovery_timeout": 99, "gpufleet_known_down": "dead"})
    assert "Rollout: 1 done, 1 unreachable." in run.output, run.output
