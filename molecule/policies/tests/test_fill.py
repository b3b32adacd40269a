"""Nodes with 2 GPUs wait for long jobs before a restart, and jobs have time limits."""

import json
import re
import time

import pytest

from lab import jobs, policies, wait_for

NODE, OTHER = "fill", "fill2"
LIMITS = {"runtime_default": "2h"}
CHANGE = {**LIMITS, "discovery_timeout": 121, "gpufleet_fill": True}
GPU = "request_gpus = 1"


def asking(seconds):
    return f"{GPU}\n+MaxRuntime = {seconds}"


def after_limits_begin(node):
    since = int(node.run("condor_config_val GPUFLEET_LIMIT_SINCE").stdout)
    wait_for(lambda: time.time() > since, "the limits to apply")


def run_for(held, seconds):
    started = int(policies.slot_of(held.job)["JobStart"])
    wait_for(lambda: time.time() > started + seconds, "the job to grow older", timeout=seconds + 60)
    return started


def test_a_waiting_node_runs_a_short_job_turns_a_long_one_away_and_is_changed(lab, site, node):
    assert "no time limit is enforced" in site(gpufleet_fill=True, fails=True).output
    site(**LIMITS)
    after_limits_begin(node)
    long, restarted = jobs.HeldJob.start(node, "long", asking(3600)), jobs.startd_started(node)

    plan = site(**CHANGE, check=True).output
    assert re.search(rf"The jobs that decide it: job {long.job.id} of .* at most\.", plan), plan
    assert "it takes jobs whose time limit fits into the wait" in site(**CHANGE).output
    # The first would outlast the long job's limit. The others would fit it, but not its age.
    for description in (asking(3700), asking(3000), GPU):
        assert policies.was_turned_away(policies.submit(node, description))
    run_for(long, 42)
    short = jobs.submit_gpu_report(node, description="+MaxRuntime = 30").wait()
    assert (short["NumJobStarts"], short["ExitCode"]) == (1, 0)
    assert site(**CHANGE).recap[NODE].changed == 0

    lab.playbook("cordon", extra_vars={"gpufleet_hosts": NODE, "gpufleet_reason": "fans"})
    wait_for(lambda: not any(slot.get("GPUFleetFilling") for slot in lab.slots(NODE)), "the cordon")
    assert policies.was_turned_away(policies.submit(node, asking(5)))
    lab.playbook("uncordon", extra_vars={"gpufleet_hosts": NODE})

    # With no run, the node itself sees that the wait is over.
    long.finish()
    wait_for(lambda: not any("slot1_1_JobStart" in slot for slot in lab.slots(NODE)), "the collector")
    assert policies.was_turned_away(policies.submit(node, asking(5)))
    assert "Done. The startd advertises 2 GPUs." in site(**CHANGE, gpufleet_wait=60).output
    assert jobs.startd_started(node) > restarted
    assert len(jobs.gpu_report(node)["cuda"]) == 1


@pytest.mark.extended
def test_backfill_gives_way_only_when_the_filler_has_ended_too(lab, site, node):
    both = {**CHANGE, "discovery_timeout": 122, "gpufleet_backfill": True}
    long = jobs.HeldJob.start(node, "long", asking(3600))
    site(**both)
    guest = policies.running(node, "+BackfillJob = true")
    run_for(long, 90)
    filler = jobs.HeldJob.start(node, "filler", asking(65))
    long.finish()

    waiting = site(**both).output
    assert f"Waiting for job {filler.job.id} " in waiting
    assert "Job was evicted" not in guest.read("events")
    run_for(filler, 8)
    jobs.HeldJob.start(node, "last", asking(5)).release()
    filler.finish()
    assert "Done." in site(**both, gpufleet_wait=60).output
    assert policies.gave_way(guest)


@pytest.mark.extended
def test_a_deadline_a_window_and_the_budget_of_idle_gpus(lab, node, tmp_path):
    nodes = [node, lab.node(OTHER)]

    def site(failed=0, **variables):
        always = {"gpufleet_wait": 0, "startd_gpu_runtime_default": "2h", "startd_gpu_discovery_timeout": 123}
        variables = {**always, "gpufleet_max_unavailable": 1, **variables}
        run = lab.playbook("site", hosts=f"{NODE},{OTHER}", extra_vars=variables)
        assert [recap.failed for recap in run.recap.values()] == [failed] * 2, run.output
        return run.output

    def closed():
        return [one.name for one in nodes if jobs.machine_ad(one).get("GPUFleetCordoned")]

    site()
    after_limits_begin(nodes[1])
    assert f"not set to one value for {OTHER}" in site(failed=1, gpufleet_budget_by="rack")
    held = [jobs.HeldJob.start(one, "long", asking(limit)) for one, limit in zip(nodes, (3600, 86400))]
    change = {"startd_gpu_discovery_timeout": 124}
    deadline = time.strftime("%Y-%m-%d %H:%M", time.gmtime(time.time() + 3 * 3600))

    output = site(**change, gpufleet_deadline=deadline)
    assert re.search(rf"\[deadline_at_risk\] .* end early: job {held[1].job.id} of \w+@", output), output
    assert closed() == [NODE]
    wait_for(lambda: all("GPUFleetDeadline" in slot for slot in lab.slots(OTHER)), "the deadline")
    assert policies.was_turned_away(policies.submit(nodes[1], GPU))
    policies.running(nodes[1], asking(600)).remove()
    site()
    assert (closed(), "GPUFleetDeadline" in jobs.machine_ad(nodes[1])) == ([], False)

    (tmp_path / "hook.yml").write_text(json.dumps([{"command": "touch /run/after-open"}]))
    change.update(gpufleet_fill=True, gpufleet_after_open=str(tmp_path / "hook.yml"))
    held[0].finish()
    held[0] = jobs.HeldJob.start(node, "second", asking(3600))
    site(**change, gpufleet_max_idle_gpus=4)
    held[0].finish()
    in_three_days = time.strftime("%a 00:00-01:00", time.gmtime(time.time() + 3 * 86400))
    assert f"Reopening {NODE} for now" in site(**change, gpufleet_window=in_three_days)
    assert NODE not in closed()
    assert node.exists("/run/after-open")

    held[1].finish()
    assert "Rollout: 2 done." in site(**change, gpufleet_wait=60)
