"""The submit files in examples/, with the lab's images in place of a registry's."""

import pytest

from lab import containers, paths, pool, sessions

EXAMPLES = paths.CHECKOUT / "examples"
FOLDER = "/home/alice/examples"
# The arguments of condor_submit, and where the job then runs.
RUNS = {
    "vanilla": ("", "no container"),
    "docker": (f"-append docker_image={containers.DOCKER_IMAGE} -append docker_network_type=none", "Docker"),
    "container": (f"-append container_image={containers.SANDBOX}/ -append transfer_container=false", "Apptainer"),
    "workbench": ("", None),
}


@pytest.fixture(scope="module")
def submitted(lab):
    containers.load_docker_image(lab.node("gpu1"))
    for file in [*EXAMPLES.glob("*.sub"), *EXAMPLES.glob("*.sh")]:
        lab.cm.write(f"{FOLDER}/{file.name}", file.read_text(), mode=0o755, user="alice")
    submit = f"cd {FOLDER} && _CONDOR_APPEND_REQUIREMENTS='Machine == \"gpu1\"' condor_submit -terse"
    names = [file.stem for file in EXAMPLES.glob("*.sub")]
    answers = {name: lab.cm.run(f"{submit} {RUNS[name][0]} {name}.sub", user="alice").stdout for name in names}
    yield {name: pool.Job(answer.split()[0], FOLDER) for name, answer in answers.items()}
    lab.remove_all_jobs("gpu1")


@pytest.mark.parametrize("name", ["vanilla", "docker", "container"])
def test_an_example_runs_with_a_gpu(submitted, name):
    ad = submitted[name].wait()
    assert submitted[name].read(f"{name}.out") == f"GPUs: {ad['AssignedGPUs']}\nRuns in: {RUNS[name][1]}\n"


def test_the_workbench_holds_a_gpu_for_an_image(lab, submitted):
    job = submitted["workbench"]
    lab.cm.run(f"until grep -q 'Job executing' {FOLDER}/workbench.log; do sleep 0.3; done", timeout=60)
    sessions.wait_until_possible(job)
    done = sessions.command(job, f"gpu-enter --image {containers.SANDBOX} printenv CUDA_VISIBLE_DEVICES")
    assert done.stdout == f"{job.ad()['AssignedGPUs']}\n", done
