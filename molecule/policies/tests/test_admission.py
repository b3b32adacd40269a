"""Policies that take only a reconfig, on one partitionable slot with 8 CPUs and 2 GPUs."""

from lab import jobs, policies, wait_for

NODE = "admission"
SITE = "STARTD.START = TARGET.Banned =!= true\nMAXJOBRETIREMENTTIME = 86400\nPREEMPT_VANILLA = START =?= false\n"
RAW = ["STARTD.START = ($(START)) && TARGET.Unwelcome =!= true"]


def test_cpu_jobs_cannot_strand_a_gpu(site, node):
    assert "which beats the plain name in startd_gpu_config" in site(fails=True, config="start = true").output
    site(reserve_cpus=2, reserve_memory="25%", config=RAW)
    refused = [policies.submit(node, asked) for asked in ("request_cpus = 5", "request_memory = 13G")]
    refused += [policies.submit(node, "request_gpus = 1\nrequest_cpus = 7")]
    refused += [policies.submit(node, f"+{word} = true") for word in ("Banned", "Unwelcome")]
    assert all(map(policies.was_turned_away, refused))
    policies.running(node, "request_cpus = 4\nrequest_memory = 12G")
    wait_for(lambda: "DeviceGPUsAverageUsage" in jobs.machine_ad(node), "the GPU monitor's first report")
    gpu_jobs = [policies.submit(node, "request_gpus = 1\nrequest_cpus = 2\nrequest_memory = 2G") for _gpu in range(2)]
    assert all(job.wait("running") for job in gpu_jobs)
    wait_for(lambda: "GPUsAverageUsage" in policies.slot_of(gpu_jobs[0]), "the GPU monitor's report")
    node.run("pkill -x -f 'sleep 3600'")
    assert {"GPUsAverageUsage", "GPUsMemoryUsage"} <= set(gpu_jobs[0].wait())


def test_our_rules_do_not_split_the_pools_jobs_into_clusters_of_one(node):
    job = policies.submit(node, "+Banned = true")
    attributes = wait_for(lambda: job.ad().get("AutoClusterAttrs"), "the job's cluster").split(",")
    assert "Banned" in attributes
    assert "GlobalJobId" not in attributes


def test_limits_and_admission_spare_the_jobs_from_before(site, node):
    earlier = jobs.HeldJob.start(node, "earlier", "request_cpus = 1")
    assert node.run("pgrep -x condor_gpu_util").stdout
    started = jobs.startd_started(node)
    site(admission="gpu_jobs_only", runtime_default=2, runtime_max="1h", interactive_runtime_max="1m", monitoring=False)
    assert jobs.startd_started(node) == started

    asked = ("request_cpus = 1", "request_gpus = 1\n+MaxRuntime = 3601")
    refused = [
        policies.submit(node, one) for one in (*asked, "request_gpus = 1\n+InteractiveJob = true\n+MaxRuntime = 61")
    ]
    assert all(map(policies.was_turned_away, refused))
    modest = jobs.HeldJob.start(node, "modest", "request_gpus = 1\n+MaxRuntime = 3600")
    silent, hasty = (policies.submit(node, f"request_gpus = 1\n{ask}") for ask in ("", "+MaxRuntime = 3"))
    advice = "Ask for more with +MaxRuntime = SECONDS in the submit file; this machine allows up to 3600."
    assert f"for longer than the default of 2 seconds. {advice}" in silent.wait("held")["HoldReason"]
    assert f"for longer than the 3 seconds that it asked for. {advice}" in hasty.wait("held")["HoldReason"]
    assert not node.run("pgrep -x condor_gpu_util", check=False).stdout
    earlier.finish()
    modest.finish()
