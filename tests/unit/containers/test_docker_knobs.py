"""The variables for Docker's shared memory and local images, as each release's own tools read the result."""

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.config import read_config
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.tools import run_tool
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.containers.docker_knobs import (
    docker_knobs,
    local_image_problems,
)
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.variables import check_variables
from ansible_collections.gpufleet.htcondor.tests.unit.observed import observation

GIB = 1024**3


def settings(**variables):
    named = {f"container_runtime_docker_{name}": value for name, value in variables.items()}
    return check_variables(named, named.get)


@pytest.mark.parametrize("unset", [None, ""])
def test_by_default_the_sites_own_lines_stay_in_force(unset):
    assert docker_knobs(settings(shm_size=unset, trust_local_images=unset)) == {}


@pytest.mark.parametrize("size", ["8G", "8g", "8GB", "8gb", "8Gi", " 8 GiB\n", "8192M", "8.0G", 8 * GIB, f"{8 * GIB}b"])
def test_a_size_is_taken_as_people_type_it(size):
    assert docker_knobs(settings(shm_size=size)) == {"DOCKER_SHM_SIZE": str(8 * GIB)}


@pytest.mark.parametrize(
    "size", [8, "4096", 0, "-1G", "1,5G", "8 gigs", "0%", "150%", "9999T", "$(MEMORY)", "8G\nSTART = false", True]
)
def test_what_is_no_size_is_refused(size):
    with pytest.raises(Failure, match="container_runtime_docker_shm_size"):
        settings(shm_size=size)


@pytest.mark.parametrize(("size", "expected"), [("1.5g", 3 * GIB // 2), ("1T", 1024 * GIB), ("25 %", 16 * GIB)])
def test_htcondor_works_out_a_whole_number_of_bytes(condor_config, size, expected):
    condor_config(f"DOCKER_SHM_SIZE = {docker_knobs(settings(shm_size=size))['DOCKER_SHM_SIZE']}\n")
    expression = read_config().value("DOCKER_SHM_SIZE")
    answer = run_tool("condor_status", "-ads", "/dev/stdin", "-af", expression, stdin=b"Memory = 65536\n")
    assert answer.stdout.strip() == str(expected)


@pytest.mark.parametrize(("given", "written"), [(True, "true"), ("yes", "true"), ("False", "false")])
def test_trust_is_written_in_the_words_that_htcondor_takes(given, written):
    assert docker_knobs(settings(trust_local_images=given)) == {"DOCKER_TRUST_LOCAL_IMAGES": written}


@pytest.mark.parametrize(
    ("version", "warns"),
    [
        *((version, False) for version in ("23.9.6", "24.0.23", "24.6.1", "24.12.14", "25.0.3", "25.14.1")),
        *((version, True) for version in ("24.7.3", "24.12.13", "25.0.2", "25.2.1")),
    ],
)
def test_a_release_that_pulls_in_spite_of_the_variable_is_named(version, warns):
    node = observation(htcondor={"version": version})
    codes = [problem.code for problem in local_image_problems(node, settings(trust_local_images=True))]
    assert codes == ["docker_pulls_every_image"] * warns
    assert local_image_problems(node, settings()) == []
