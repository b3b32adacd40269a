"""The wrapper's handling of the arguments that HTCondor's starter gives Docker."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpufleet.htcondor.plugins.module_utils._containers.docker_arguments import Refusal
from ansible_collections.gpufleet.htcondor.plugins.module_utils._containers.locations import END_OF_SITE_OPTIONS
from ansible_collections.gpufleet.htcondor.plugins.module_utils._programs import gpufleet_docker
from ansible_collections.gpufleet.htcondor.plugins.module_utils._programs.gpufleet_docker import create_arguments

FIRST, SECOND, SLICE = "GPU-aaaa1111-0000", "GPU-aaaa2222-0000", "MIG-cccc3333-0000"
CONTROL = ["--device", "/dev/nvidiactl", "--device", "/dev/nvidia-uvm"]


def write_spec(folder, library):
    devices = [{"name": name, "containerEdits": {}} for name in (FIRST, SECOND, SLICE)]
    mounts = [{"hostPath": str(library), "containerPath": "/usr/lib64/libcuda.so.1"}]
    (folder / "spec.json").write_text(json.dumps({"devices": devices, "containerEdits": {"mounts": mounts}}))
    return str(folder / "spec.json")


@pytest.fixture(scope="module")
def spec(tmp_path_factory):
    return write_spec(tmp_path_factory.mktemp("cdi"), __file__)


def starter(assigned=None, environment=(), site=(), job=("image", "./job")):
    variables = [*environment, *([f"_CONDOR_AssignedGPUs={assigned}"] if assigned else [])]
    return [
        *("--cpu-shares=100", "--init", "--name", "HTCJob1_0"),
        *(word for variable in variables for word in ("-e", variable)),
        *("--volume", "/scratch:/scratch", *(CONTROL if assigned else [])),
        *("--workdir", "/scratch", "--user", "65534:65534", *site, END_OF_SITE_OPTIONS, *job),
    ]


def devices(words):
    return [value.rpartition("=")[2] for name, value in zip(words, words[1:]) if name == "--device"]


@pytest.mark.parametrize(
    ("assigned", "uuids"),
    [
        (FIRST, [FIRST]),
        (f"{SECOND}, {FIRST}", [SECOND, FIRST]),
        ("GPU-AAAA2222", [SECOND]),
        (f"{FIRST},{FIRST}", [FIRST]),
        (SLICE, [SLICE]),
        ("GPU-MIG-cccc", [SLICE]),
    ],
)
def test_the_container_gets_the_slots_gpus_under_their_whole_names(spec, assigned, uuids):
    words = create_arguments(starter(assigned, ["CUDA_VISIBLE_DEVICES=0", "NVIDIA_VISIBLE_DEVICES=all"]), spec)
    assert devices(words) == uuids
    assert [word for word in words if "_VISIBLE_" in word] == [
        f"CUDA_VISIBLE_DEVICES={','.join(uuids)}",
        "NVIDIA_VISIBLE_DEVICES=void",
    ]


@pytest.mark.parametrize("site", [(), CONTROL, ("--gpus", "all"), ("--gpus=all", "--device=nvidia.com/gpu=all")])
def test_a_cpu_job_gets_none_and_needs_no_spec(site):
    words = create_arguments(starter(None, [f"_CONDOR_AssignedGPUs={FIRST}"], site), "/no/such/spec")
    assert not [word for word in words if word.startswith(("--device", "--gpus")) or FIRST in word]


def test_the_sites_other_options_stay(spec):
    site = ["--device", "/dev/infiniband", "--ulimit", "memlock=-1"]
    assert " ".join(site) in " ".join(create_arguments(starter(FIRST, site=site), spec))


WORDS = st.sampled_from([*CONTROL, "-e", "--gpus", END_OF_SITE_OPTIONS, f"_CONDOR_AssignedGPUs={SECOND}"]) | st.text()


@given(environment=st.lists(WORDS), arguments=st.lists(WORDS), assigned=st.sampled_from([None, FIRST]))
def test_the_jobs_words_pass_through_and_widen_nothing(spec, environment, arguments, assigned):
    environment = [word for word in environment if not (assigned and word.startswith("_CONDOR_Assigned"))]
    job = ["--shm-size", "64", "--entrypoint", "--privileged", "image", *arguments]
    words = create_arguments(starter(assigned, environment, job=job), spec)
    assert words[-len(job) :] == job
    ours = words[len(words) - words[-len(job) - 1 :: -1].index("--user") - len(job) : -len(job)]
    assert devices(ours) == ([assigned] if assigned else [])


@pytest.mark.parametrize(
    ("words", "code"),
    [
        (starter("GPU-dddd4444"), "gpu_not_supplied"),
        (starter("GPU-aaaa"), "gpu_not_supplied"),
        (starter("CUDA0"), "gpu_not_supplied"),
        (starter(FIRST, [f"_CONDOR_AssignedGPUS={SECOND}"]), "assignment_unclear"),
        (starter(job=["--privileged", "image"]), "image_invalid"),
        (starter(job=["--entrypoint", "sh", "--device=/dev/nvidia0", "image"]), "image_invalid"),
        (starter(job=[]), "image_invalid"),
        (["--name", "x", "image"], "docker_arguments_unknown"),
    ],
)
def test_refusals(spec, words, code):
    with pytest.raises(Refusal) as refused:
        create_arguments(words, spec)
    assert refused.value.code == code
    assert len(str(refused.value)) < 511  # what the starter keeps as the hold reason


@pytest.mark.parametrize("text", [None, "", "[]", '{"devices": [{}]}'])
def test_a_missing_or_damaged_spec_holds_a_gpu_job(tmp_path, text):
    if text is not None:
        (tmp_path / "spec.json").write_text(text)
    with pytest.raises(Refusal, match="cannot be read"):
        create_arguments(starter(FIRST), str(tmp_path / "spec.json"))


def test_a_library_of_the_previous_driver_holds_a_gpu_job(tmp_path):
    with pytest.raises(Refusal, match=r"libcuda\.so\.535, which is gone"):
        create_arguments(starter(FIRST), write_spec(tmp_path, tmp_path / "libcuda.so.535"))


@pytest.mark.parametrize(
    "command",
    ["pull -q {}", "inspect --format x {}", "images -q {}", "rmi {}", "tag {} htcondor.org/alice/x", "tag x {}"],
)
def test_an_image_name_is_an_option_in_no_command(monkeypatch, capsys, command):
    handed_over = []
    monkeypatch.setattr(gpufleet_docker.os, "readlink", lambda _link: "docker")
    monkeypatch.setattr(gpufleet_docker.os, "execv", lambda _program, words: handed_over.append(" ".join(words)))
    assert gpufleet_docker.main(command.format("--platform=x").split()) == 125
    assert "[image_invalid]" in capsys.readouterr().err
    gpufleet_docker.main(command.format("lab/job:1").split())
    assert handed_over == [f"docker {command.format('lab/job:1')}"]
