"""Real jobs in every kind of container. They are all submitted at once, so they also compete for the GPUs."""

import itertools
import json

import pytest

from lab import containers, jobs

CASES = list(itertools.product(("vanilla", "docker", "singularity_image", "container"), (0, 1, 2)))
GREEDY_IMAGE = "lab/greedy:1"
GREEDY_ENVIRONMENT = "NVIDIA_VISIBLE_DEVICES=all CUDA_VISIBLE_DEVICES=0,1,2,3 _CONDOR_AssignedGPUs={}"
# The schedd would also run a job on the claim that a larger one has left, with all of that claim's GPUs.
EXACT_FIT = 'requirements = Machine == "gpu1" && (PartitionableSlot =?= true || (TARGET.GPUs ?: 0) == RequestGPUs)\n'
LOOK_AROUND = '#!/bin/sh\necho "$SITE_NOTE"; echo "$PATH"; ls /site/hardware.json; test -d /etc/condor || echo inside\n'
SHARED_MEMORY = "#!/bin/sh\ndf --block-size=1 --output=size /dev/shm | tail -1\n"


@pytest.fixture(scope="module")
def gpu1(lab):
    node = lab.node("gpu1")
    containers.load_docker_image(node)
    containers.load_docker_image(node, GREEDY_IMAGE, "ENV NVIDIA_VISIBLE_DEVICES=all CUDA_VISIBLE_DEVICES=0,1,2,3")
    yield node
    lab.remove_all_jobs("gpu1")
    lab.remove_all_jobs("fresh")


@pytest.fixture(scope="module")
def submitted(lab, gpu1):
    fresh, docker = lab.node("fresh"), containers.UNIVERSES["docker"]
    containers.load_docker_image(fresh)
    assert jobs.machine_ad(gpu1)["HasSIF"]  # or the container universe's jobs would wait for good
    found = {case: jobs.submit_gpu_report(gpu1, case[1], containers.UNIVERSES[case[0]] + EXACT_FIT) for case in CASES}
    found["container_docker", 1] = jobs.submit_gpu_report(gpu1, 1, containers.UNIVERSES["container_docker"] + EXACT_FIT)
    found["slice"] = jobs.submit_gpu_report(fresh, 1, f"{docker}require_gpus = GlobalMemoryMb < 6000\n")
    found["beside_slices"] = jobs.submit_gpu_report(fresh, 1, 'require_gpus = regexp("T4", DeviceName)\n')
    for node in (gpu1, fresh):
        found["shm", node.name] = lab.submit(f"{jobs.on(node)}{docker}request_memory = 256", script=SHARED_MEMORY)
    found["default_image"] = lab.submit(jobs.on(fresh), script=LOOK_AROUND)
    for universe in ("vanilla", "docker", "singularity_image"):
        found["look", universe] = lab.submit(jobs.on(gpu1) + containers.UNIVERSES[universe], script=LOOK_AROUND)
    found["dash"] = jobs.submit_gpu_report(gpu1, 0, f"{docker}docker_image = --device=/dev/nvidia0\n")
    return found


def device_files(node, uuids):
    script = "grep -l {} /proc/driver/nvidia/gpus/*/information | xargs sed -n 's/^Device Minor:\\s*//p'"
    return sorted(f"/dev/nvidia{node.run(script.format(uuid)).stdout.strip()}" for uuid in uuids)


def assigned(job):
    """By the startd's account, not by anything inside the job."""
    return [gpu for gpu in job.ad().get("AssignedGPUs", "").split(",") if gpu]


@pytest.mark.parametrize(("universe", "count"), [*CASES, ("container_docker", 1)])
def test_a_job_has_its_gpus_and_no_others(gpu1, submitted, universe, count):
    job = submitted[universe, count]
    report = json.loads(job.output())
    uuids = assigned(job)
    assert len(uuids) == count
    assert report["devices"] == device_files(gpu1, uuids)
    if count:
        assert report["cuda"] == uuids == report["environment"]["CUDA_VISIBLE_DEVICES"].split(",")
    else:
        assert report["cuda"] == ([] if universe == "vanilla" else None)


def test_a_docker_job_gets_its_mig_slice(submitted):
    report = json.loads(submitted["slice"].output())
    (uuid,) = assigned(submitted["slice"])
    assert uuid.startswith("MIG-")
    assert report["cuda"] == [uuid.replace("MIG-", "GPU-")]  # the report spells every UUID so
    assert report["devices"] == ["/dev/nvidia1"]


def test_a_job_with_a_whole_gpu_cannot_open_the_card_in_mig_mode(lab, submitted):
    report, uuids = json.loads(submitted["beside_slices"].output()), assigned(submitted["beside_slices"])
    assert report["devices"] == device_files(lab.node("fresh"), uuids)
    assert report["cuda"] == uuids == [report["environment"]["NVIDIA_VISIBLE_DEVICES"]]


def test_docker_jobs_have_the_declared_shared_memory(submitted):
    assert int(submitted["shm", "gpu1"].output()) == 5 * 1024**3
    half = submitted["shm", "fresh"]
    assert int(half.output()) == half.ad()["MemoryProvisioned"] * 1024**2 // 2


def test_a_job_without_an_image_gets_the_default_one(submitted):
    assert "inside" in submitted["default_image"].output()


@pytest.mark.parametrize("universe", ["docker", "singularity_image"])
def test_containers_have_the_sites_folders(submitted, universe):
    assert submitted["look", universe].output().splitlines()[2:] == ["/site/hardware.json", "inside"]


def test_a_job_on_the_host_has_the_sites_environment_word_for_word(submitted):
    note, path = submitted["look", "vanilla"].output().splitlines()
    assert note == "it's $HOME; `id`"
    assert path.startswith("/opt/site/bin:/")


def test_an_image_name_is_never_an_option(submitted):
    assert "[image_invalid]" in submitted["dash"].wait("held")["HoldReason"]


def test_docker_jobs_side_by_side_share_no_gpu_whatever_they_ask_for(lab, gpu1, submitted):
    hardware = jobs.hardware_gpus(gpu1)
    description = (
        f"{jobs.on(gpu1)}{containers.UNIVERSES['docker']}docker_image = {GREEDY_IMAGE}\n"
        f'environment = "{GREEDY_ENVIRONMENT.format(",".join(hardware))}"\n'
        f"arguments = --gpus all -e _CONDOR_AssignedGPUs={hardware[0]}\n"
    )
    gpu1.run("rm -f /etc/lab/go")
    script = f"{jobs.GPU_REPORT}\nimport time\nwhile not os.path.exists('/site/go'):\n    time.sleep(0.3)\n"
    running = [lab.submit(f"{description}request_gpus = {count}", script=script) for count in (1, 1, 1, 1, 0)]
    for job in running:
        job.wait("running")
    gpu1.run("touch /etc/lab/go")
    *with_gpu, without = (json.loads(job.output()) for job in running)

    assert sorted(report["cuda"] for report in with_gpu) == sorted([uuid] for uuid in hardware)
    assert [report["devices"] for report in with_gpu] == [device_files(gpu1, report["cuda"]) for report in with_gpu]
    assert (without["cuda"], without["devices"]) == (None, [])
    assert {report["environment"]["NVIDIA_VISIBLE_DEVICES"] for report in (*with_gpu, without)} == {"void"}
