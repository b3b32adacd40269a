import base64
from pathlib import Path

import pytest
import yaml

from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.variables import (
    check_variables,
    unknown_name_warnings,
)

TOKEN = "e30." + base64.urlsafe_b64encode(b'{"iss":"cm"}').decode().rstrip("=") + ".c2VjcmV0"
POOL = {"htcondor_central_manager": "cm"}
ROLES = sorted((Path(__file__).parents[3] / "roles").iterdir())


def check(variables):
    return check_variables(variables, variables.get)


def test_survey_strings_become_typed_values_and_empty_ones_defaults():
    survey = {"gpufleet_wait": "30", "startd_gpu_enabled": "false", "gpufleet_roles": "htcondor, startd_gpu"}
    settings = check({**survey, "htcondor_source": "", "htcondor_series": 24.0})
    assert (settings["gpufleet_wait"], settings["startd_gpu_enabled"]) == (30, False)
    assert settings["gpufleet_roles"] == ["htcondor", "startd_gpu"]
    assert (settings["htcondor_source"], settings["htcondor_series"]) == ("upstream", "24.0")


def test_secrets_are_in_neither_the_settings_nor_an_error():
    assert check({**POOL, "htcondor_token": TOKEN})["htcondor_token"] is True
    for variables in (
        {"htcondor_token": "hunter2"},
        {"htcondor_pool_password": ["hunter2"]},
        {"htcondor_key_url": "http://a:hunter2@m"},
    ):
        with pytest.raises(Failure) as failure:
            check({**POOL, **variables})
        assert "hunter2" not in str(failure.value)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("gpufleet_wait", -1),
        ("gpufleet_wait", True),
        ("gpufleet_wait", "soon"),
        ("gpufleet_roles", ["startd"]),
        ("gpufleet_install_packages", "maybe"),
        ("htcondor_central_manager", ["cm"]),
        ("htcondor_central_manager", "cm\n"),
        ("htcondor_central_manager", "cm\\"),
        ("htcondor_central_manager", "$(FULL_HOSTNAME)"),
        ("htcondor_series", "25"),
        ("htcondor_mirror_url", "http://mirror"),
        ("htcondor_token", TOKEN),
        ("startd_gpu_discovery_timeout", 0),
        ("startd_gpu_health_period", "4"),
        ("startd_gpu_health_period", 601),
        ("startd_gpu_idle_limit", 2),
        ("startd_gpu_metrics_dir", "textfiles"),
        ("startd_gpu_metrics_dir", "/var/lib/node_exporter/gpu.prom"),
        ("startd_gpu_discovery_args", ["-extra\ninclude command : id"]),
        ("startd_gpu_discovery_args", ["-by-index"]),
        ("startd_gpu_attributes", "Rack=1"),
        ("startd_gpu_attributes", {"Rack 1": 1}),
        ("startd_gpu_attributes", {"Rack": None}),
        ("startd_gpu_attributes", {"Rack": {"row": 1}}),
        ("startd_gpu_attributes", {"Rack": "a\rb"}),
        ("startd_gpu_attributes", {"Rack": ["a\\"]}),
        ("startd_gpu_attributes", {"Rack": 1, "RACK": 2}),
        ("startd_gpu_attributes", {"start": True}),
        ("startd_gpu_attributes", {"GPUFleetCordoned": False}),
    ],
)
def test_a_bad_value_names_its_variable(name, value):
    with pytest.raises(Failure, match=name):
        check({name: value})


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("gpufleet_wiat", "gpufleet_wait"),
        ("gpuflet_wait", "gpufleet_wait"),
        ("GPUFLEET_WAIT", "gpufleet_wait"),
        ("startd_gpus_attribute", "startd_gpu_attributes"),
        ("htcondor_centralmanager", "htcondor_central_manager"),
    ],
)
def test_a_near_miss_says_what_was_meant(typed, meant):
    with pytest.raises(Failure, match=f"{typed} .* close to {meant}"):
        check({typed: 1})


def test_the_variables_of_other_roles_pass():
    others = dict.fromkeys(["htcondor_version", "htcondor_server", "htcondor_password", "maintenance_window", "x"], 1)
    assert check(others) == check({})


def test_an_unknown_name_with_one_of_our_prefixes_draws_a_warning():
    unknown = ["gpufleet_colour", "htcondor_version", "mig_colour", "nvidia_driver_colour", "startd_gpu_colour"]
    known = ["gpufleet_wait", "gpufleet_rollout", "maintenance_result", "nvidia_colour", "migration", "x"]
    assert [warning.split()[0] for warning in unknown_name_warnings([*known, *unknown])] == unknown


@pytest.mark.parametrize("role", ROLES, ids=lambda role: role.name)
def test_defaults_agree_with_the_argument_specs(role):
    options = yaml.safe_load((role / "meta/argument_specs.yml").read_text())["argument_specs"]["main"]["options"]
    defaults = yaml.safe_load((role / "defaults/main.yml").read_text())
    assert defaults == {name: option["default"] for name, option in options.items() if "default" in option}


def test_a_number_among_the_keys_of_any_mapping_becomes_text():
    given = {"gpu_settings_power_limit": {"all": "80%", 4090: None}}
    assert list(check(given)["gpu_settings_power_limit"]) == ["all", "4090"]
