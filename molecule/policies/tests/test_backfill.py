"""A node with 2 GPUs waits for a long job before a restart."""

from lab import jobs, policies

NODE = "backfill"
SITE = "MAXJOBRETIREMENTTIME = 86400 * (TARGET.Patient =?= true)\nRANK = TARGET.Favourite ?: 0\n"
WILLING = "request_gpus = 1\n+BackfillJob = true"
CHANGE = {"discovery_timeout": 121, "gpufleet_backfill": True}


def test_free_gpus_take_jobs_that_give_way_when_the_wait_ends(lab, site, node):
    site()
    # It would have given way, had it started on the closed node.
    long = jobs.HeldJob.start(node, "long", WILLING)
    started = jobs.startd_started(node)
    assert "its free GPUs take backfill jobs" in site(**CHANGE).output
    assert policies.was_turned_away(policies.submit(node, "request_gpus = 1"))
    filler = policies.running(node, f"{WILLING}\n+Patient = true")
    assert policies.was_turned_away(policies.submit(node, f"{WILLING}\n+Favourite = 5"))

    again = site(**CHANGE)
    assert again.recap[NODE].changed == 0
    assert f"Waiting for job {long.job.id} " in again.output
    assert f"job {filler.id} " not in again.output
    assert "Job was evicted" not in filler.read("events")

    lab.playbook("cordon", extra_vars={"gpufleet_hosts": NODE, "gpufleet_reason": "fans"})
    assert policies.was_turned_away(policies.submit(node, "+BackfillJob = true"))
    lab.playbook("uncordon", extra_vars={"gpufleet_hosts": NODE})

    long.finish()
    assert "Done. The startd advertises 2 GPUs." in site(**CHANGE, gpufleet_wait=60).output
    assert jobs.startd_started(node) > started
    assert policies.gave_way(filler)
    assert "GPUFleetBackfilling" not in jobs.machine_ad(node)
