"""Reading condor_gpu_discovery's answer and its arguments, against the real program where it can run."""

import subprocess

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.discovery import read_discovery, sharing
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.process import Outcome


def discover_one_gpu(htcondor_tools, *arguments):
    command = [htcondor_tools / "libexec/condor/condor_gpu_discovery", "-simulate:0,1", *arguments]
    return read_discovery(Outcome(0, subprocess.check_output(command, text=True)))


@pytest.mark.parametrize(
    ("arguments", "divides_memory"),
    [
        ("-properties", False),
        ("-repeat", False),
        ("-repeat 0", False),
        ("--divide 3", True),
        ("-repeat 3 -divide", True),
        ("-divide 4 -repeat 3", False),
    ],
)
def test_a_gpu_is_shared_by_as_many_jobs_as_discovery_lists_it(htcondor_tools, arguments, divides_memory):
    listed = discover_one_gpu(htcondor_tools, *arguments.split()).ids
    assert sharing(arguments.split()) == (len(listed), divides_memory)


def test_the_list_is_the_same_in_the_form_of_a_configuration(htcondor_tools):
    [gpu] = discover_one_gpu(htcondor_tools).ids
    assert discover_one_gpu(htcondor_tools, "-config").ids == [gpu]


def test_a_sites_script_may_spell_the_list_loosely():
    assert read_discovery(Outcome(0, " detectedgpus = CUDA0, CUDA1\r\n")).ids == ["CUDA0", "CUDA1"]


def test_a_program_that_was_given_up_on_has_found_nothing():
    outcome = Outcome(None, 'DetectedGPUs="CUDA0"\n', timed_out=True)
    found = read_discovery(outcome)
    assert (found.ids, found.error) == ([], outcome.describe())


def test_a_failure_keeps_its_status_and_all_that_the_program_said():
    found = read_discovery(Outcome(3, 'on stdout\ncondor_gpu_discovery_error="in the ad"\n', "on stderr\n"))
    assert found.error == "exited with status 3 and printed no list of GPUs"
    assert found.said == "on stderr on stdout in the ad"
