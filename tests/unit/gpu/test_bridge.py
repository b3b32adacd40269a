"""Finding the NVSwitches of an HGX B200, which are not on the PCI bus."""

import pytest

OBSERVE = """
import json
from ansible_collections.gpufleet.htcondor.plugins.module_utils._driver.observation import observe
from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu.survey import survey
print(json.dumps(observe(survey(), [])["bridge"]))
"""


@pytest.mark.parametrize(
    ("model", "devices", "found"),
    [("b200", ["connectx7", "nvlink_bridge"], True), ("b200", ["connectx7"], False), ("l40s", ["connectx7"], False)],
)
def test_a_bridge_is_told_from_an_adapter(machine, model, devices, found):
    machine.describe({"model": model, "count": 8}, other_devices=devices, driver=None)
    assert (machine.python(OBSERVE) is not None) is found


def test_a_bridge_that_a_virtual_machine_has_is_not_ours(machine):
    machine.describe("b200", other_devices=["nvlink_bridge"], driver=None)
    for driver in machine.root.glob("sys/bus/pci/devices/0000:c0:*/driver"):
        driver.unlink()
        driver.symlink_to("../../drivers/vfio-pci")
    assert machine.python(OBSERVE) is None
