"""A value as people type it gives what its clean form gives, or a message that names the cause."""

import re

import pytest
import yaml
from ansible.parsing.dataloader import DataLoader

from ansible_collections.gpufleet.htcondor.plugins.module_utils._health.gpu_record import Card
from ansible_collections.gpufleet.htcondor.plugins.module_utils._protocol.report import RESTART, Change, Report
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._policy.amounts import seconds
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._policy.gpus import plan_offer
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._run.course import plan_course, plan_removal
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._run.wording import describe_plan
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.durations import DURATIONS
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.fingerprint import variable_fingerprint
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.variables import (
    check_variables,
    variable_specs,
)
from ansible_collections.gpufleet.htcondor.tests.unit.observed import observation


def check(**variables):
    return check_variables(variables, variables.get)


@pytest.fixture
def from_file(tmp_path):
    def load(text):
        (tmp_path / "vars.yml").write_text(f"---\n{text}\n")
        return check(**DataLoader().load_from_file(str(tmp_path / "vars.yml")))

    return load


def test_a_model_of_two_words_excludes_no_other_model():
    cards = [Card("0000:10:00.0", "GPU-0", model="Tesla T4"), Card("0000:11:00.0", "GPU-1", model="Tesla V100")]
    assert plan_offer(cards, check(startd_gpu_exclude="Tesla T4")["startd_gpu_exclude"]).excluded == ["GPU-0"]


@pytest.mark.parametrize(
    ("name", "text", "items"),
    [
        ("startd_gpu_exclude", "Tesla T4, RTX 4090\r\nA100 80GB,", ["Tesla T4", "RTX 4090", "A100 80GB"]),
        ("startd_gpu_exclude", "T4 A100 L40S", ["T4", "A100", "L40S"]),
        ("startd_gpu_exclude", "GPU-c659 0000:17:00.0 1324021045678", ["GPU-c659", "0000:17:00.0", "1324021045678"]),
        ("startd_gpu_exclude", "Tesla T4 GPU-c659", ["Tesla T4", "GPU-c659"]),
        ("startd_gpu_exclude", '["0000:17:00.0", Tesla T4]', ["0000:17:00.0", "Tesla T4"]),
        ("startd_gpu_exclude", "[]", []),
        ("startd_gpu_exclude", 4090, ["4090"]),
        ("job_wrappers_scripts", "/opt/my site/a.sh /b.sh, /c.sh", ["/opt/my site/a.sh", "/b.sh", "/c.sh"]),
        ("startd_gpu_owner_users", "alice bob,carol", ["alice", "bob", "carol"]),
        ("startd_gpu_discovery_args", "-repeat 2", ["-repeat", "2"]),
    ],
)
def test_text_gives_the_list_that_it_means(name, text, items):
    assert check(**{name: text}) == check(**{name: items})


@pytest.mark.parametrize("value", ["T4; A100", ["T4, A100"]], ids=str)
def test_two_models_in_one_item_are_refused_since_it_would_fit_no_gpu(value):
    with pytest.raises(Failure, match="as one item"):
        check(startd_gpu_exclude=value)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("htcondor_package_version: 24.10", 'has 24.10, which YAML reads as the number 24.1. .* "24.10"'),
        ("nvidia_driver_version: 550.120", "has 550.120"),
        ("gpufleet_evict_after: 48:00", "is 48:00, which YAML reads as 48 minutes"),
        ("startd_gpu_runtime_max: &most 12:30  # hours", "reads as 12 minutes 30 seconds"),
        ("gpufleet_wait: 0600", "is 0600, which YAML reads as 6 minutes 24 seconds"),
        ("startd_gpu_reserve_cpus: 010", "number 8"),
        ("startd_gpu_attributes: {Rack: 012}", "number 10"),
        ("startd_gpu_attributes:\n  Places: [1, 12:30]", "number 750"),
        ("job_wrappers_environment: {UMASK: 0022}", "number 18"),
        ("startd_gpu_exclude: [0000:17:00.0]", 'quotes: "0000:17:00.0"'),
        ("gpufleet_gpu: 0000:17:00.0", 'quotes: "0000:17:00.0"'),
        ("startd_gpu_owner_users: [007]", "has 007"),
        ("gpu_settings_power_limit: {all: 0250}", "number 168"),
    ],
)
def test_a_number_that_yaml_misreads_is_refused_as_it_was_typed(from_file, line, cause):
    with pytest.raises(Failure, match=f"{line.partition(':')[0]} .*{cause}"):
        from_file(line)


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("htcondor_package_version: 24.1", "24.1"),
        ("htcondor_series: 25.0", "25.0"),
        ("nvidia_driver_version: 565.57", "565.57"),
        ("startd_gpu_runtime_max: 48:00:00", "172800"),
        ("startd_gpu_reserve_cpus: 04", "4"),
        ("gpufleet_wait: 86_400", 86400),
        ("nvidia_driver_parameters: {NVreg_DeviceFileMode: 0660}", {"NVreg_DeviceFileMode": 0o660}),
        ("startd_gpu_attributes: {Kw: 2.50}", {"Kw": 2.5}),
    ],
)
def test_a_number_that_means_what_it_says_is_kept(from_file, line, meant):
    assert from_file(line)[line.partition(":")[0]] == meant


def test_a_version_whose_spelling_is_unknown_is_refused_only_if_it_may_have_lost_a_zero():
    with pytest.raises(Failure, match=re.escape('"24.1" or "24.10"')):
        check(**yaml.safe_load("htcondor_package_version: 24.10"))
    settings = check(htcondor_package_version=24.12, htcondor_series=24.0, nvidia_driver_version=550.144)
    assert settings == check(htcondor_package_version="24.12", htcondor_series="24.0", nvidia_driver_version="550.144")


def test_every_variable_that_is_described_as_a_time_is_a_duration():
    described = {name for name, spec in variable_specs().items() if re.search(r"like V\(\d+[smhd]\)", str(spec))}
    assert described <= set(DURATIONS)
    # Ansible's own check of a role's arguments would refuse 30m.
    assert [name for name in DURATIONS if variable_specs()[name]["type"] == "int"] == []


@pytest.mark.parametrize("name", DURATIONS)
def test_every_duration_takes_units_and_refuses_what_is_ambiguous(name):
    for typed in (600, "600", "10m", " 10 Min", "9m 60s", "00:10:00"):
        assert seconds(str(check(**{name: typed})[name])) == 600
    for typed in ("48:00", "1h30", "1.500", "1,500", 0.5, "2 weeks", "5ms", True):
        with pytest.raises(Failure, match=f"{name} must be a length of time"):
            check(**{name: typed})


def test_a_unit_leaves_the_fingerprint_as_it_is_for_seconds():
    assert variable_fingerprint(check(selftest_timeout="1m")) == variable_fingerprint(check())
    assert check(startd_gpu_grace="30m")["startd_gpu_grace"] == "30m"


def test_the_plan_spells_durations_out_unless_nothing_is_to_change():
    settings = check(gpufleet_evict_after=2880, startd_gpu_runtime_max="1.5d")
    course, restart = plan_course(observation(), {}, False, settings), Report(RESTART, [Change(RESTART, "restart")])
    evicts, limit = describe_plan(course, restart, False)[2:]
    assert evicts.startswith("gpufleet_evict_after is 48 minutes. Jobs")
    assert limit == "startd_gpu_runtime_max is 1 day 12 hours."
    assert describe_plan(plan_removal(settings), restart, False)[2:] == [evicts]
    assert len(describe_plan(course, Report(), False)) == 1
    assert plan_removal(check(gpufleet_evict_after="2d")).evict_after == 172800
