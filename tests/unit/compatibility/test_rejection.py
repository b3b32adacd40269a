"""A change that 0.2.0 rolled back is known again by its variables, whichever the collection has gained since."""

import json
from pathlib import Path

import pytest

from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.fingerprint import (
    former_fingerprint,
    variable_fingerprint,
)
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.variables import check_variables

FAILED_NODE = Path(__file__).parent / "releases/0.2.0/nodes/failed"
REJECTED = json.loads((FAILED_NODE / "state.json").read_text())["rejection"]["declared"]
# What that node's inventory said.
VARIABLES = {
    "gpufleet_roles": ["nvidia_driver", "startd_gpu"],
    "nvidia_driver_version": "595.10.01",
    "nvidia_driver_source": "mirror",
    "nvidia_driver_mirror_url": "http://mirror.lab/nvidia",
    "nvidia_driver_key_fingerprint": "B9A32911AF810E364D0519000D23B1B09693AD3B",
}


def fingerprint(**changes):
    variables = {**VARIABLES, **changes}
    return variable_fingerprint(check_variables(variables, variables.get))


@pytest.mark.parametrize("changes", [{}, {"gpufleet_wait": 5}, {"nvidia_driver_build": "auto"}], ids=str)
def test_the_same_wishes_have_the_same_fingerprint(changes):
    assert fingerprint(**changes) == REJECTED, "Has a default of 0.2.0 changed? The fingerprint must know the old one."


@pytest.mark.parametrize(
    "changes",
    [{"nvidia_driver_version": "590"}, {"nvidia_driver_build": "dkms"}, {"container_runtime_engines": ["docker"]}],
    ids=str,
)
def test_any_other_wish_makes_it_another_change(changes):
    assert fingerprint(**changes) != REJECTED


@pytest.mark.parametrize(
    "changes",
    [
        {"gpufleet_report_host": "www", "gpufleet_report_host_dir": "/srv/audit"},
        {"gpufleet_expected_gpus": 8},
        {"audit_probe_timeout": 5},
        {"gpufleet_accept": ["halted_elsewhere"], "gpufleet_known_down": ["gpu07"]},
    ],
    ids=str,
)
def test_a_variable_that_changes_no_node_clears_no_failure(changes):
    assert fingerprint(**changes) == REJECTED


def test_a_failure_that_0_2_0_stored_beside_such_a_variable_is_known_too():
    def former(**changes):
        variables = {**VARIABLES, **changes}
        return former_fingerprint(check_variables(variables, variables.get))

    assert former(gpufleet_accept=["halted_elsewhere"]) == REJECTED != former(audit_probe_timeout=5)
