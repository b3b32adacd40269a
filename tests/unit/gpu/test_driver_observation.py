"""What the PCI ids do not tell: the NVSwitches of an HGX B200, and vGPUs."""

import pytest

OBSERVE = """
import dataclasses, json
from ansible_collections.gpufleet.htcondor.plugins.module_utils._driver.observation import observe
from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu.survey import survey
print(json.dumps(dataclasses.asdict(observe(survey(), []))))
"""


@pytest.mark.parametrize(
    ("model", "devices", "found"),
    [("b200", ["connectx7", "nvlink_bridge"], True), ("b200", ["connectx7"], False), ("l40s", ["connectx7"], False)],
)
def test_a_bridge_is_told_from_an_adapter(machine, model, devices, found):
    machine.describe({"model": model, "count": 8}, other_devices=devices, driver=None)
    assert (machine.python(OBSERVE)["bridge"] is not None) is found


def test_a_bridge_that_a_virtual_machine_has_is_not_ours(machine):
    machine.describe("b200", other_devices=["nvlink_bridge"], driver=None)
    for driver in machine.root.glob("sys/bus/pci/devices/0000:c0:*/driver"):
        driver.unlink()
        driver.symlink_to("../../drivers/vfio-pci")
    assert machine.python(OBSERVE)["bridge"] is None


def test_a_vgpu_is_found_beside_a_whole_card(machine):
    machine.describe("l40s", "l40s", driver=None)
    cards = sorted(machine.root.glob("sys/bus/pci/devices/*"))
    for card, subsystem in zip(cards, ("1482", "14bb")):  # an A10, and an A10-4Q
        for name, number in {"device": "2236", "subsystem_vendor": "10de", "subsystem_device": subsystem}.items():
            (card / name).write_text(f"0x{number}\n")
    assert machine.python(OBSERVE)["vgpus"] == [cards[1].name]
