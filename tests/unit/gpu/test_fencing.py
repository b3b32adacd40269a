"""The names by which the starter closes other jobs' GPUs, from the guard and each release's real discovery."""

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.classad import Ad
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.fencing import fencing_problems
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.gpu_ids import attribute_name, device_properties
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.startd import Startd

SLICED = {"model": "a100", "mig": {"instances": ["3g.20gb", "1g.5gb"]}}


@pytest.mark.parametrize("form", ["-nested", "-not-nested"])
def test_beside_a_card_in_mig_mode_the_starter_still_knows_the_whole_gpus(machine, htcondor_tools, form):
    machine.describe("t4", SLICED, "a100")
    report = machine.survey()
    (t4, sliced, a100), driver = report["devices"], report["driver"]
    ad = Ad(machine.guard([f"{htcondor_tools}/libexec/condor/condor_gpu_discovery", "-properties", form, "-uuid"]))

    assert ad["GPUFleetDiscovery"] == "ok"
    for uuid in (t4["uuid"], a100["uuid"]):
        assert f"GPU-{device_properties(uuid, ad)['DeviceUuid']}" == uuid
    if form == "-nested":
        assert ad["Common"]["NvidiaDriver"] == driver["version"]
    for instance in sliced["mig"]["instances"]:
        assert device_properties(instance["uuid"], ad)["DeviceUuid"] == instance["uuid"]


def test_gpus_from_the_fallback_name_their_driver_for_apptainer(machine):
    machine.describe("t4", SLICED)
    ad = machine.guard(["/bin/false"])
    assert ad["GPUFleetDiscovery"] == "fallback"
    assert ad["Common"]["NvidiaDriver"] == machine.survey()["driver"]["version"]


@pytest.mark.parametrize(
    ("version", "uuids", "codes"),
    [
        ("25.0.3", ["aaaa", "bbbb"], []),
        ("25.0.3", ["MIG-aaaa"], []),
        ("25.0.3", ["MIG-aaaa", "MIG-bbbb"], ["mig_slices_unfenced"]),
        ("23.9.6", ["aaaa", "MIG-bbbb"], ["mig_slices_unfenced"]),
        ("23.9.6", ["GPU-aaaa", "MIG-bbbb"], ["whole_gpus_unfenced", "mig_slices_unfenced"]),
        ("23.0.28", ["aaaa", "bbbb"], ["release_hides_no_gpus"]),
    ],
)
def test_what_the_running_startd_cannot_fence_is_named(version, uuids, codes):
    ids = {uuid if "-" in uuid else f"GPU-{uuid}": uuid for uuid in uuids}
    slot = {f"GPUs_{attribute_name(gpu_id)}": {"DeviceUuid": uuid} for gpu_id, uuid in ids.items()}
    startd = Startd([Ad({**slot, "AssignedGPUs": ",".join(ids), "CondorVersion": f"$CondorVersion: {version} $"})])
    assert [problem.code for problem in fencing_problems(startd)] == codes
