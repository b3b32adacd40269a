"""One story in order. Release 0.2.0 sets both nodes up, and each of today's runs has a part for each node."""

import json
import re
from pathlib import Path

import pytest

from lab import jobs
from lab.jobs import HeldJob

HERE = Path(__file__).resolve().parent
SURFACE = json.loads((HERE.parents[2] / "tests/unit/compatibility/releases/0.2.0/surface.json").read_text())
BOTH = "kept,begun"
FIRST_DRIVER, NEXT_DRIVER, UNBUILDABLE_DRIVER = "580.95.05", "590.44.01", "595.10.01"


def with_driver(version):
    return {"begun": {"nvidia_driver_version": version}}


def succeed(run):
    assert run.rc == 0, run.output


def daemons(node):
    return node.run("pgrep --oldest -x condor_startd && pgrep --oldest -x dockerd").stdout.split()


def withheld(node):
    """What the machine ad says about the cordon and the GPUs that are out of service."""
    ad = jobs.machine_ad(node)
    return {name: ad[name] for name in ad if re.match("GPUFleet(Cordon|Offline(?!Stamp|Codes))", name)}


def loaded_driver(node):
    return re.search(r"\d{3}\.\d+\.\d+", node.read("/proc/driver/nvidia/version"))[0]


def once_the_driver_is_installed():
    """Watches for the task that follows the installation in 0.2.0."""
    tasks = []

    def watch(line):
        tasks.extend([line] * line.startswith("TASK"))
        return len(tasks) > 1 and "Install and load the driver" in tasks[-2]

    return watch


@pytest.fixture(scope="module")
def kept(lab):
    return lab.node("kept")


@pytest.fixture(scope="module")
def begun(lab):
    return lab.node("begun")


@pytest.fixture(scope="module")
def set_up(old_playbook):
    succeed(old_playbook("site", hosts=BOTH))


@pytest.fixture(scope="module")
def busy(lab, old_playbook, set_up, kept):
    """The job on a node with a cordon and an offline GPU, and that node's daemons and ad before the upgrade."""
    offline = {"gpufleet_gpu": jobs.hardware_gpus(kept)[1], "gpufleet_reason": "fan rattles"}
    succeed(old_playbook("gpu_offline", hosts="kept", extra_vars=offline))
    held = HeldJob.start(kept, "collection")
    succeed(old_playbook("cordon", hosts="kept", extra_vars={"gpufleet_reason": "new rack", "gpufleet_wait": 0}))
    yield held, daemons(kept), withheld(kept)
    lab.remove_all_jobs("kept")


@pytest.fixture(scope="module")
def rolled_back(old_playbook, set_up, begun):
    """When the startd started after the rollback."""
    run = old_playbook("site", hosts="begun", host_vars=with_driver(UNBUILDABLE_DRIVER))
    assert "[driver_build_failed]" in run.output, run.output
    return jobs.startd_started(begun)


@pytest.fixture(scope="module")
def first_run(lab, busy, rolled_back):
    return lab.playbook("site", hosts=BOTH, host_vars=with_driver(UNBUILDABLE_DRIVER), extra_vars={"gpufleet_wait": 0})


@pytest.fixture(scope="module")
def second_run(lab, old_playbook, first_run, begun):
    run = old_playbook("site", hosts="begun", host_vars=with_driver(NEXT_DRIVER), watch=once_the_driver_is_installed())
    assert not run.recap, run.output
    assert loaded_driver(begun) == NEXT_DRIVER
    assert begun.exists("/etc/condor/gpufleet/cordon.conf")
    statistics = {"ANSIBLE_SHOW_CUSTOM_STATS": "true"}
    return lab.playbook(HERE / "site.yml", hosts=BOTH, host_vars=with_driver(NEXT_DRIVER), env=statistics)


def test_the_upgrade_restarts_nothing_and_keeps_the_cordon_and_the_outage(first_run, busy, kept):
    held, daemons_before, withheld_before = busy
    assert (first_run.recap["kept"].failed, first_run.recap["kept"].unreachable) == (0, 0), first_run.output
    # A restart would wait for the job, and so be owed.
    assert "owed" not in first_run.output, first_run.output
    assert (daemons(kept), withheld(kept), held.is_alive()) == (daemons_before, withheld_before, True)
    assert "new rack" in withheld_before["GPUFleetCordonReason"]
    assert withheld_before["GPUFleetOfflineGPUs"] == [jobs.hardware_gpus(kept)[1]]


def test_a_change_that_was_rolled_back_is_not_tried_again(first_run, rolled_back, begun):
    assert "[change_rejected]" in first_run.output, first_run.output
    assert (loaded_driver(begun), jobs.startd_started(begun)) == (FIRST_DRIVER, rolled_back)
    assert "GPUFleetCordoned" not in jobs.machine_ad(begun)


def test_the_job_ends_undisturbed(first_run, busy):
    busy[0].finish()


def test_a_second_run_changes_nothing_on_the_now_idle_node(second_run, busy, kept):
    _held, daemons_before, withheld_before = busy
    assert (second_run.recap["kept"].changed, second_run.recap["kept"].failed) == (0, 0), second_run.output
    assert (daemons(kept), withheld(kept)) == (daemons_before, withheld_before)


def test_a_driver_change_that_was_cut_short_is_finished(second_run, begun):
    succeed(second_run)
    assert loaded_driver(begun) == NEXT_DRIVER
    assert not {"GPUFleetCordoned", "GPUFleetFailure"} & jobs.machine_ad(begun).keys()
    assert jobs.gpu_report(begun)["cuda"] == jobs.hardware_gpus(begun)


def test_the_result_and_the_statistics_have_their_keys(second_run):
    result = re.search(r"Keys of maintenance_result: (.*)\.", second_run.output)[1].split()
    statistics = json.loads(re.search(r"^\s*RUN: (.*)", second_run.output, re.MULTILINE)[1])["gpufleet_rollout"]
    assert set(SURFACE["maintenance_result"]) - set(result) == set()
    assert set(SURFACE["gpufleet_rollout"]) - set(statistics) == set()


def test_the_programs_are_where_they_were_and_take_their_flags(first_run, kept):
    programs = [path for path in SURFACE["installed_paths"] if Path(path).parent.name in ("programs", "bin")]
    helps = kept.run(" && ".join(f"{program} --help" for program in programs)).stdout
    assert set(SURFACE["program_flags"]) - set(re.findall(r"--[\w-]+", helps)) == set()
