"""Each call that the product makes to NVML and CUDA, itself or through pynvml, against the real headers."""

import json
import shutil
from pathlib import Path

import pytest

SURVEY_AND_MIG = """
import record_calls
from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu.survey import survey
from ansible_collections.gpufleet.htcondor.plugins.module_utils._mig.driver import Driver, Slice
driver = Driver(30)
card = driver.cards(survey(30, ["cuda", "nvlink"]))[0]
driver.set_mode(driver.set_slices(card, [Slice("3g.40gb", 4)]), True)
print("null")
"""
SELFTEST = """
import contextlib, record_calls
from ansible_collections.gpufleet.htcondor.plugins.module_utils._selftest import probe
probe._say = lambda *words: None
with contextlib.suppress(SystemExit):
    probe.main()
print("null")
"""
# A header declares such a function with the newest structure, and the caller's `version` chooses among them.
VERSIONED = {"nvmlDeviceGetGpuFabricInfoV": "nvmlGpuFabricInfo_v{}_t"}
# pynvml offers eight zeroed bytes for a four-byte answer, which does no harm on x86-64 or aarch64.
WIDER = {"nvmlDeviceGetVirtualizationMode": {"to": 8}}


@pytest.fixture
def checked_calls(machine, headers, tmp_path):
    """Runs the code, and returns the names of the functions that it called."""
    shutil.copy(Path(__file__).with_name("record_calls.py"), machine.pynvml.parent)

    def run(code):
        log = tmp_path / "calls"
        machine.python(code, CALL_LOG=str(log))
        calls = [json.loads(line) for line in set(log.read_text().splitlines())]
        real = headers.signatures({call["name"] for call in calls})
        for call in calls:
            _result, *parameters = real[call["name"]]
            if call["name"] in VERSIONED:
                (structure,) = headers.shapes([VERSIONED[call["name"]].format(call["version"])]).values()
                parameters[-1] = {"to": structure}
            elif call["name"] in WIDER:
                parameters[-1] = WIDER[call["name"]]
            assert len(call["shapes"]) == len(parameters), call
            assert all(map(headers.fits, call["shapes"], parameters)), f"{call} against {parameters}"
        return real.keys()

    return run


def test_the_survey_and_mig_with_the_binding_that_nodes_get(machine, checked_calls):
    sliced = {"model": "h100", "mig": {"instances": ["1g.10gb"]}}
    worn = {"model": "v100", "readings": {"retired_single_bit": 2, "fabric_state": None, "temperature_c": None}}
    machine.describe(sliced, worn, {"readings": {"process": 4242}})
    assert checked_calls(SURVEY_AND_MIG) >= {
        "cuInit",
        "nvmlDeviceGetGpuFabricInfo",
        "nvmlDeviceGetGpuFabricInfoV",
        "nvmlDeviceGetTemperature",
        "nvmlDeviceGetTemperatureV",
        "nvmlComputeInstanceDestroy",
        "nvmlGpuInstanceCreateComputeInstance",
        "nvmlDeviceSetMigMode",
    }


@pytest.mark.parametrize(("fault", "last"), [(None, "cuCtxDestroy_v2"), ("launch_failed", "cuGetErrorName")])
def test_the_selftest(machine, checked_calls, fault, last):
    machine.describe({"compute_fault": fault})
    assert checked_calls(SELFTEST) >= {"cuLaunchKernel", last}
