"""From a bare machine to jobs and sessions in every runtime. The tests follow on from each other."""

import json
import re

import pytest

from lab import containers, jobs, sessions, wait_for

# Debian has no source of Apptainer, and the lab none of Docker's or the toolkit's own.
RUNTIMES = {
    "container_runtime_engines": ["apptainer", "docker"],
    "container_runtime_docker_source": "distribution",
    "container_runtime_docker_trust_local_images": True,
    "container_runtime_toolkit_source": "none",
}
UNIVERSES = ("vanilla", "container", "docker")
REPORT = "python3 report.py"
PAYLOAD = f"#!/bin/sh\n{REPORT} > seen && mv seen seen.json\nexec sleep 900\n"


@pytest.fixture(scope="module", params=["first", "first-23"])
def node(request, lab):
    yield lab.node(request.param)
    lab.remove_all_jobs(request.param)


@pytest.fixture(scope="module")
def site(lab, node):
    def run(*, check=False, fails=False, **variables):
        done = lab.playbook("site", hosts=node.name, check=check, extra_vars=variables)
        assert (done.rc != 0) == fails, done.output
        return done

    return run


@pytest.fixture(scope="module")
def running(lab, node, site):
    """A job of each universe, all at once."""
    package = {
        f"container_runtime_apptainer_package_{key}": text for key, text in containers.apptainer_package().items()
    }
    assert "Done. The startd advertises 3 GPUs." in site(**RUNTIMES, **package).output
    containers.load_docker_image(node)
    common = f"request_gpus = 1\ntransfer_input_files = report.py\n{jobs.on(node)}"
    submitted = {
        universe: lab.submit(common + containers.UNIVERSES[universe], PAYLOAD, {"report.py": jobs.GPU_REPORT})
        for universe in UNIVERSES
    }
    for job in submitted.values():
        job.wait("running")
    wait_for(lambda: len(seen_by_jobs(node)) == len(UNIVERSES), "the jobs' reports")
    for job in submitted.values():
        sessions.wait_until_possible(job)
    return submitted


def seen_by_jobs(node):
    return reports(node.run("find /var/lib/condor/execute -name seen.json -exec cat {} +", check=False).stdout)


def reports(text):
    """The GPUs that CUDA shows, and how many device files open."""
    return [(found["cuda"], len(found["devices"])) for found in map(json.loads, re.findall(r'\{"cuda".*', text))]


def own(job):
    return [job.ad()["AssignedGPUs"]], 1


def test_check_mode_refuses_a_runtime_that_was_asked_for_and_has_no_source(node, site):
    assert "[runtime_source_missing]" in site(check=True, fails=True, container_runtime_engines=["apptainer"]).output


def test_default_variables_make_an_execute_node(lab, node, site):
    output = site().output
    assert "install HTCondor from https://htcss-downloads.chtc.wisc.edu/repo/debian/25.0" in output
    assert "Done. The startd advertises 3 GPUs." in output
    assert "Note: Apptainer is left out" in output
    assert "Warning" not in output.partition("Done. The startd")[2]
    assert jobs.pool_gpus(node) == set(jobs.hardware_gpus(node))
    job = jobs.submit_gpu_report(node)
    assert reports(job.output()) == [([json.loads(job.read("stdout"))["environment"]["CUDA_VISIBLE_DEVICES"]], 1)]


def test_each_job_gets_exactly_its_own_gpu(node, running):
    assigned = sorted(map(own, running.values()))
    assert assigned == [([gpu], 1) for gpu in sorted(jobs.hardware_gpus(node))]
    assert sorted(seen_by_jobs(node)) == assigned


@pytest.mark.parametrize("universe", UNIVERSES)
def test_a_shell_in_the_job_sees_that_gpu(running, universe):
    shown = sessions.interactive(running[universe], f"{REPORT}; exit")
    assert reports(shown) == [own(running[universe])], shown


@pytest.mark.parametrize("universe", UNIVERSES)
def test_gpu_enter_sees_that_gpu_and_passes_the_exit_status_on(running, universe):
    done = sessions.command(running[universe], f"gpu-enter sh -c '{REPORT}; exit 7'")
    assert (reports(done.stdout), done.rc) == ([own(running[universe])], 7), done
