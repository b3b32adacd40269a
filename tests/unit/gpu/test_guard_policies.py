"""Sharing, exclusion and slots by model, through the guard and each release's real discovery."""

import itertools

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.classad import Ad
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.gpu_ids import attribute_name
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.nvml_inventory import inventory_from_nvml
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.slot_groups import LABEL, Group, labelled
from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu.model import Device, GpuReport


@pytest.mark.parametrize("fault", [{}, {"fault": "lost"}], ids=["by discovery", "from NVML, with a GPU lost"])
def test_shared_gpus_have_their_memory_divided_and_an_excluded_one_stays_out(machine, htcondor_tools, fault):
    machine.describe("a100", "v100", "t4", {"model": "v100", **fault})
    a100, v100, t4, _last = machine.survey()["devices"]
    arguments = ["--exclude", t4["pci_address"], "--group", f"{attribute_name(a100['name'])}=2"]
    arguments += [f"{htcondor_tools}/libexec/condor/condor_gpu_discovery", "-properties", "-divide", "2", "-uuid"]
    ad = machine.guard(arguments)

    ids = ad["DetectedGPUs"].split(", ")
    assert ad["GPUFleetDiscovery"] == ("degraded" if fault else "ok")
    assert (ids.count(a100["uuid"]), ids.count(v100["uuid"]), len(ids)) == (2, 2, 4 if fault else 6)
    assert attribute_name(t4["uuid"]) not in ad
    first, second = (ad[attribute_name(device["uuid"])] for device in (a100, v100))
    assert first["GlobalMemoryMb"] == pytest.approx(a100["memory_mib"] / 2, rel=0.03)
    assert (first[LABEL], second[LABEL]) == (1, 2)


@pytest.mark.parametrize("jobs", [1, 3])
def test_whichever_gpus_are_lost_each_slot_finds_its_share(jobs):
    models = "ABBCCCC"
    groups = [Group("A", jobs), Group("B", 2 * jobs)]
    for present in itertools.product([True, False], repeat=len(models)):
        devices = [Device(f"GPU-{at}000", model, healthy=True) for at, model in enumerate(models) if present[at]]
        hardware = GpuReport(devices=devices)
        ad = Ad(labelled(inventory_from_nvml(hardware, ["-repeat", str(jobs)]), groups, hardware, ()))
        labels = [ad[attribute_name(device.uuid)][LABEL] for device in devices]
        assert labels == [1, 2, 2, 3, 3, 3, 3][: len(devices)]
