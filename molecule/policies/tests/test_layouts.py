"""Two A100s, two V100s and a T4 that drives a display."""

import json

import pytest

from lab import jobs, policies, wait_for

NODE = "layouts"
SITE = """\
NUM_SLOTS_TYPE_1 = 1
SLOT_TYPE_1 = 100%
SLOT_TYPE_1_PARTITIONABLE = true
SLOT_TYPE_1_START = TARGET.Banned =!= true
"""
A100_MIB = 40960
WHOLE = [{"model": "a100"}, {"model": "a100"}, {"model": "v100"}, {"model": "v100"}, {"model": "t4"}]


@pytest.fixture(scope="module")
def gpus(prepared):
    return jobs.hardware_gpus(prepared)


def shapes(lab):
    return sorted(
        (bool(slot.get("PartitionableSlot")), slot["TotalSlotCpus"], slot["TotalSlotMemory"], slot["TotalSlotGPUs"])
        for slot in lab.slots(NODE)
        if not slot.get("DynamicSlot")
    )


def serves_the_rest(node, gpus, *lost):
    """Starts the startd without some GPUs, as after a boot, and gives them back."""
    policies.clear(node)
    node.set_hardware({"gpus": [{**gpu, "fault": "lost"} if at in lost else gpu for at, gpu in enumerate(WHOLE)]})
    node.run("systemctl restart condor")
    rest = {gpu for at, gpu in enumerate(gpus[:4]) if at not in lost}
    wait_for(lambda: jobs.pool_gpus(node) == rest, "the other GPUs")
    started = [policies.submit(node, "request_gpus = 1") for _gpu in rest]
    assert {policies.slot_of(job)["AssignedGPUs"] for job in started if job.wait("running")} == rest
    node.set_hardware({"gpus": WHOLE})


def test_what_cannot_hold_is_refused_with_the_numbers(site, node):
    output = site(fails=True, reserve_cpus=2, config="MACHINE_RESOURCE_GPUs = 5").output
    assert "5 GPUs with 2 CPUs each need 10; the node has 8" in output
    assert "sets MACHINE_RESOURCE_GPUs on line 1" in output
    assert not node.exists("/etc/condor/gpufleet")


def test_a_static_slot_for_each_gpu(lab, site, node, gpus, tmp_path):
    site(layout="per_gpu", reserve_cpus=1, exclude=["T4"], health=False)
    assert shapes(lab) == [(False, 1, 2048, 1)] * 4 + [(True, 4, 8192, 0)]
    assert jobs.pool_gpus(node) == set(gpus[:4])
    cpu_job, banned = policies.submit(node), policies.submit(node, "request_gpus = 1\n+Banned = true")
    assert len(jobs.gpu_report(node)["cuda"]) == 1
    assert cpu_job.wait("running")
    assert policies.slot_of(cpu_job)["TotalSlotGPUs"] == 0
    assert policies.slot_of(cpu_job)["GPUFleetDriverVersion"] == "550.163.01"
    assert policies.was_turned_away(banned)

    lab.playbook("audit", extra_vars={"gpufleet_hosts": NODE, "gpufleet_report_dir": str(tmp_path)})
    (entry,) = json.loads((tmp_path / "audit.json").read_text())["nodes"]
    assert [(gpu["uuid"], gpu["cause"]["code"]) for gpu in entry["gpus"] if gpu["cause"]] == [(gpus[4], "gpu_excluded")]
    assert entry["state"] == "explained"
    serves_the_rest(node, gpus, 0)


def test_a_slot_for_each_model_and_older_requirements(lab, site, node, gpus):
    site(layout="per_model", exclude=[gpus[4][:12].lower()], flat_attributes=True, health=False)
    assert shapes(lab) == [(True, 4, 8192, 2)] * 2
    old = f'request_gpus = 2\nrequirements = Machine == "{NODE}" && CUDACapability < 8 && CUDAGlobalMemoryMb > 1000'
    assert set(jobs.gpu_report(node, description=old)["cuda"]) == set(gpus[2:4])
    serves_the_rest(node, gpus, 0, 1)


def test_a_gpu_slot_beside_a_cpu_slot(lab, site, node, gpus):
    site(layout="gpu_and_cpu", reserve_cpus="75%", reserve_memory="2G", exclude=["t4"], health=False)
    assert shapes(lab) == [(True, 2, 8192, 0), (True, 6, 8192, 4)]
    assert policies.was_turned_away(policies.submit(node, "request_cpus = 3"))
    assert policies.running(node, "request_cpus = 6\nrequest_gpus = 1")
    serves_the_rest(node, gpus, 2)


def test_two_jobs_share_a_gpu_or_the_release_is_refused(site, node, gpus):
    sharing = {"share": 2, "exclude": gpus[1:], "health": False}
    if (23, 8, 1) <= node.htcondor < (24, 0, 1):
        output = site(fails=True, **sharing).output
        assert "[release_drops_shared_gpus]" in output
        assert "24.0.1" in output
        return

    assert "Done. The startd advertises 1 GPU." in site(**sharing).output
    assert policies.was_turned_away(policies.submit(node, "request_gpus = 2"))
    first = jobs.HeldJob.start(node, "first")
    slot = policies.slot_of(first.job)
    assert (slot["AssignedGPUs"], slot["GPUs_GlobalMemoryMb"]) == (gpus[0], pytest.approx(A100_MIB / 2, rel=0.05))
    assert jobs.gpu_report(node)["cuda"] == [gpus[0]]
    second = jobs.HeldJob.start(node, "second")
    assert policies.was_turned_away(policies.submit(node, "request_gpus = 1"))
    first.finish()
    second.finish()
