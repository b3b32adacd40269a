"""Cards that need a driver which we do not install, and cards that have no say in the driver."""

import dataclasses
from dataclasses import replace

import pytest
import yaml

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.exclusion import without_excluded
from ansible_collections.gpufleet.htcondor.plugins.module_utils._driver.vgpu import is_vgpu
from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu.model import Device, GpuReport
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Problem
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.nvidia_driver.plan import (
    NvidiaDriverPlan,
    plan_nvidia_driver,
)
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.variables import check_variables
from ansible_collections.gpufleet.htcondor.tests.unit.driver.test_driver_plan import INSTALLED, node

A10, L40S, GT_710, P400, M2090 = "10de:2236", "10de:26b9", "10de:128b", "10de:1cb3", "10de:1091"
FIRST, THIRD = "0000:10:00.0", "0000:12:00.0"
UUID = "GPU-c659279d-0000-0000-0000-000000000000"


def plan(observed, **variables):
    return plan_nvidia_driver(observed, check_variables(variables, variables.get))


@pytest.mark.parametrize(
    ("card", "branch"),
    [
        (M2090, 390),
        ("10de:06d1", 390),  # Tesla C2050
        ("10de:0f02", 390),  # the GT 730 with a Fermi chip
        ("10de:1200", 390),  # GTX 560 Ti, between two blocks of Kepler
        ("10de:05e7", 340),  # Tesla C1060
        ("10de:11bf", 340),  # GRID K2
        ("10de:10d8", 340),  # NVS 300
        ("10de:0165", 304),  # Quadro NVS 285
    ],
)
@pytest.mark.parametrize("variables", [{}, {"nvidia_driver_version": 390}])
def test_an_old_card_is_refused_with_the_branch_that_it_needs(card, branch, variables):
    refused = plan(node(card), **variables)
    assert (refused.steps, [blocker.code for blocker in refused.blockers]) == ([], ["driver_impossible"])
    assert f"legacy driver, branch {branch}" in refused.blockers[0].message


def test_the_remedy_for_an_old_card_can_be_pasted():
    observed = node(L40S, M2090)
    (blocker,) = plan(observed).blockers
    pasted = yaml.safe_load(blocker.remedy[blocker.remedy.index("startd_gpu_exclude") :])
    assert plan(observed, **pasted).work["request"].version == "580"


def test_a_vgpu_is_refused_unless_it_has_its_guest_driver():
    guest_driver = node(A10, installed=INSTALLED, vgpus=[FIRST], packages={}, kernel_part=None)
    wrong_driver = node(A10, installed=INSTALLED, vgpus=[FIRST], loaded=False)
    wrong_driver.gpu.devices[0].healthy = None
    assert (plan(guest_driver).blockers, plan(guest_driver).work["request"]) == ([], None)
    for refused in (plan(node(A10, vgpus=[FIRST])), plan(wrong_driver), plan(guest_driver, nvidia_driver_version=590)):
        assert refused.steps == []
        assert "vGPU guest driver" in refused.blockers[0].message


def config_space(*capabilities):
    config = bytearray(256)
    config[0x34] = capabilities[0][0]
    for place, content in capabilities:
        config[place : place + len(content)] = content
    return bytes(config)


MSI = (0x68, b"\x05\xd4")
WHOLE_CARD = config_space(MSI, (0xD4, b"\x09\x00\x14\x01\x00"))
MARKED = config_space(MSI, (0xD4, b"\x09\x00\x1bVF\x00\x16550.90.05"))


@pytest.mark.parametrize(
    ("device", "subsystem", "config", "expected"),
    [
        pytest.param("2236", "14bb", MARKED[:64], True, id="an A10-4Q, read without root"),
        pytest.param("1db6", "1251", MARKED, True, id="a profile that is not in the list"),
        pytest.param("2236", "1482", WHOLE_CARD, False, id="an A10"),
        pytest.param("2237", "152f", WHOLE_CARD, False, id="an A10G that is passed through"),
        pytest.param("2208", "2208", WHOLE_CARD, False, id="a board that repeats its device id"),
        pytest.param("2236", "1482", b"\xff" * 256, False, id="off the bus"),
    ],
)
def test_a_vgpu_is_told_from_a_whole_card(tmp_path, device, subsystem, config, expected):
    folder = tmp_path / "sys/bus/pci/devices" / FIRST
    folder.mkdir(parents=True)
    for name, number in {"device": device, "subsystem_vendor": "10de", "subsystem_device": subsystem}.items():
        (folder / name).write_text(f"0x{number}\n")
    (folder / "config").write_bytes(config)
    assert is_vgpu(FIRST, str(tmp_path)) is expected


def with_display(card=GT_710, installed=None, **facts):
    """Two L40S, and a third card."""
    observed = node(L40S, L40S, card, installed=installed)
    vars(observed.gpu.devices[2]).update({"healthy": False, **facts})
    observed.cards[2] = replace(observed.cards[2], model="GK208B [GeForce GT 710]", uuid=UUID)
    if installed and not facts.get("healthy"):
        observed.gpu.status, observed.gpu.problems = "degraded", [Problem("gpu_not_visible", "", "", THIRD)]
    return observed


@pytest.mark.parametrize("name", [THIRD, "GT 710", UUID[:12]])
@pytest.mark.parametrize("kernel_driver", [None, "nouveau"])
@pytest.mark.parametrize(("installed", "version"), [(None, None), (INSTALLED, None), (INSTALLED, 590)])
def test_a_node_is_planned_as_if_it_lacked_an_excluded_card(name, kernel_driver, installed, version):
    observed = with_display(installed=installed, kernel_driver=kernel_driver)
    found = plan(observed, startd_gpu_exclude=[name], nvidia_driver_version=version)
    without = plan(node(L40S, L40S, installed=installed), nvidia_driver_version=version)
    assert found.blockers == []
    assert found == dataclasses.replace(without, work={**without.work, "set_aside": [THIRD]})


def test_a_card_that_is_not_excluded_has_its_say():
    (blocker,) = plan(with_display(), startd_gpu_exclude=["GPU-deadbeef", "T400"]).blockers
    assert "(Kepler) is supported up to branch 470" in blocker.message
    assert "startd_gpu_exclude" in blocker.remedy


def test_an_excluded_card_that_a_change_leaves_without_a_driver_is_named():
    observed = with_display(P400, INSTALLED, healthy=True)
    found = plan(observed, startd_gpu_exclude=[THIRD], nvidia_driver_version=590)
    assert found.idle_steps
    assert [(problem.code, problem.device) for problem in found.problems] == [("excluded_gpu_loses_driver", THIRD)]


def test_with_every_card_excluded_no_driver_is_installed_and_a_loaded_one_is_looked_after():
    assert plan(node(L40S), startd_gpu_exclude=["L40S"]) == NvidiaDriverPlan()
    assert plan(node(L40S, installed=INSTALLED), startd_gpu_exclude=["L40S"], nvidia_driver_version=590).idle_steps


def test_the_faults_of_an_excluded_card_are_not_the_nodes():
    devices = [Device(UUID, pci_address=FIRST, healthy=True), Device(pci_address=THIRD, healthy=False)]
    hardware = GpuReport("degraded", devices=devices, problems=[Problem("gpu_foreign_driver", "", "", THIRD)])
    assert without_excluded(hardware, [THIRD]) == GpuReport("ok", devices=devices[:1])
    assert without_excluded(hardware, [FIRST]).status == "unavailable"
