"""The gpu_settings role's variables, as people type them."""

import pytest
import yaml

from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu_settings.declaration import parse
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.fingerprint import variable_fingerprint
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.variables import check_variables


def settings(line):
    variables = yaml.safe_load(f"gpu_settings_{line}")
    return check_variables(variables, variables.get)


@pytest.mark.parametrize(
    ("name", "spellings", "meant"),
    [
        ("power_limit", ["250", "250W", "250 W", "' 250.00 w '", "250.0", "{A100: 250 watts}"], ["250 W"]),
        ("power_limit", ["80%", "80 %"], ["80%"]),
        ("power_limit", ["default", "off"], ["default"]),
        ("power_limit", ["''", "' '", "", "{}", "{A100: }"], []),
        ("locked_clocks", ["1200-1410", "1200,1410", "[1200, 1410]", "1200 MHz - 1410 MHz"], ["1200-1410 MHz"]),
        ("locked_clocks", ["1410", "1410MHz"], ["1410-1410 MHz"]),
        ("locked_clocks", ["off", "'off'", "default"], ["off"]),
        ("compute_mode", ["EXCLUSIVE_PROCESS", "Exclusive Process", "exclusive"], ["exclusive_process"]),
        ("ecc", ["off", "'off'", "'False'", "0", "Disabled"], ["off"]),
        ("ecc", ["on", "'yes'", "1"], ["on"]),
    ],
)
def test_spellings(name, spellings, meant):
    for spelling in spellings:
        assert [rule.wanted for rule in parse(settings(f"{name}: {spelling}"))] == meant, spelling


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("power_limit: 0.25kW", "watts such as 250W"),
        ("power_limit: on", "cannot be True"),
        ("power_limit: -5", "cannot be -5"),
        ("power_limit: {0: 250}", "index"),
        ("power_limit: {4090: 250}", "RTX 4090"),
        ("power_limit: {0000:17:00.0: 250}", "Quote the PCI address"),
        ("locked_clocks: 1410-1200", "Write 1200-1410"),
        ("locked_clocks: 80%", "megahertz"),
        ("compute_mode: prohibited", "startd_gpu_exclude"),
        ("compute_mode: exclusive\nstartd_gpu_share: 2", "startd_gpu_share"),
        ("ecc: {all: {A100: off}}", "on or off"),
    ],
)
def test_a_bad_value_is_named_with_its_remedy(line, words):
    with pytest.raises(Failure, match=rf"bad_variable\] gpu_settings_.*{words}"):
        settings(line)


def test_only_a_declared_setting_counts_as_a_change_of_variables():
    empty, unset, declared = (variable_fingerprint(settings(f"ecc: {value}")) for value in ("''", "{}", "off"))
    assert empty == unset != declared
