"""The release of pynvml that nodes get, and the older and newer ones that they may already have."""

import importlib.metadata

import pytest
import yaml

from ansible_collections.gpufleet.htcondor.plugins.module_utils._support.pynvml_wheel import REQUIREMENT

MIG = """
import json
from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu.survey import survey
from ansible_collections.gpufleet.htcondor.plugins.module_utils._mig.driver import Driver, Failure, Slice
driver = Driver(30)
try:
    card = driver.set_slices(driver.cards(survey())[0], [Slice("3g.20gb", 4)])
    print(json.dumps([piece.profile for piece in card.setup.slices]))
except Failure as failure:
    print(json.dumps(failure.problems[0].remedy))
"""
# It has no function for the fabric, and names no MIG profile.
OLDEST = "pynvml==11.4.1"
FABRICS = [
    {"model": "h100", "readings": {"fabric_state": state, "fabric_status": status}}
    for state, status in [(0, 0), (1, 0), (2, 0), (3, 0), (3, 999)]
]
STATES = [None, "not_started", "in_progress", "completed", "failed"]


def test_the_tests_and_the_lab_use_the_release_that_nodes_get(checkout):
    name, version = REQUIREMENT.split("==")
    assert REQUIREMENT in (checkout / "requirements-dev.txt").read_text().split()
    assert importlib.metadata.version(name) == version
    assert yaml.safe_load((checkout / "molecule/lab/packages.yml").read_text())["wheels"][name] == version


def test_the_fabrics_state(machine, binding):
    machine.describe(*FABRICS)
    report = machine.survey()
    expected = [None] * len(STATES) if binding == OLDEST else STATES
    assert (report["source"], [gpu["fabric_state"] for gpu in report["devices"]]) == ("pynvml", expected)
    assert [problem["code"] for problem in report["problems"]] == ["fabric_not_ready"] * (0 if binding == OLDEST else 3)


@pytest.mark.parametrize("lacking", [("GpuFabricInfoV", "TemperatureV"), ("GpuFabricInfo", "Temperature")])
def test_a_driver_without_the_newer_or_the_deprecated_functions(machine, lacking):
    faults = [{"kind": "missing_symbol", "symbol": f"nvmlDeviceGet{query}"} for query in lacking]
    machine.describe(*FABRICS, faults=faults)
    gpus = machine.survey()["devices"]
    assert [(gpu["fabric_state"], gpu["temperature_c"]) for gpu in gpus] == [(state, 31) for state in STATES]


def test_every_other_fact_is_as_nvidia_smi_has_it(machine, binding):
    worn = {"model": "v100", "readings": {"retired_single_bit": 4, "retired_double_bit": 1}}
    sliced = {"mig": {"instances": ["3g.20gb", "1g.5gb"]}, "readings": {"ecc_corrected": 3, "remapped_pending": 1}}
    machine.describe(worn, sliced, "rtx3080")
    report = machine.survey()
    assert report["source"] == "pynvml"
    if binding == OLDEST:
        # It lists processes through an older query, which the emulator lacks.
        report["devices"] = [{**device, "processes": []} for device in report["devices"]]
    assert machine.survey(before="sys.modules['pynvml'] = None") == {**report, "source": "nvidia-smi"}


def test_mig_is_managed_or_the_binding_is_called_too_old(machine, binding):
    machine.describe({"mig": {"instances": ["1g.5gb"]}})
    too_old = "MIG management needs driver 510 and nvidia-ml-py 11.510, or later."
    assert machine.python(MIG) == (too_old if binding == OLDEST else ["3g.20gb"])
