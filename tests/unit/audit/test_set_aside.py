"""An excluded card is no fault, even if the driver does not serve it."""

from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu.model import Device
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system import paths
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Problem

DISPLAY = "0000:c1:00.0"


def test_a_display_card_that_nouveau_holds_is_explained(hand_built):
    hand_built.gpu.devices.append(Device(pci_address=DISPLAY, pci_id="10de:128b", healthy=False))
    hand_built.gpu.problems.append(Problem("gpu_foreign_driver", "What.", "How.", DISPLAY))
    inventory = f"{paths.GUARD} --exclude {DISPLAY} $(LIBEXEC)/condor_gpu_discovery -properties"
    hand_built.write("config.d/50-site.conf", f"MACHINE_RESOURCE_INVENTORY_GPUs = {inventory}\n")
    node = hand_built.audit()
    assert (node.gpus[-1].state, node.gpus[-1].cause.code) == ("explained", "gpu_excluded")
    assert [finding.severity for finding in node.findings if finding.code == "gpu_foreign_driver"] == ["note"]
