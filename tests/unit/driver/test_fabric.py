"""What an HGX B200 or B300 gets, whose NVSwitches are behind a bridge."""

import pytest

from ansible_collections.gpufleet.htcondor.tests.unit.driver.test_driver_plan import B200, INSTALLED, KERNEL, node, plan

B300, RTX_PRO_6000 = "10de:3182", "10de:2bb5"
EXTRAS = ["nvlsm", "infiniband-diags"]
BARE = {"lacks_packages": EXTRAS, "lacks_modules": {KERNEL: []}, "loads_at_boot": False}
LOADS_MODULES = "load mlx5_ib and ib_umad for the fabric manager, now and at each boot"


def board(card=B200, bridge=(), fabric_manager_runs=False, **more):
    return node(*[card] * 8, bridge={**BARE, **dict(bridge)}, fabric_manager_runs=fabric_manager_runs, **more)


@pytest.mark.parametrize(
    ("card", "system", "version", "fabric_manager"),
    [
        (B200, "debian 13", None, "nvidia-fabricmanager"),
        (B200, "ubuntu 22.04", "570", "nvidia-fabricmanager-570"),
        (B300, "ubuntu 24.04", None, "nvidia-fabricmanager"),
        (B200, "rocky 9.6", "570", "nvidia-fabric-manager"),
        (B300, "rocky 10.0", None, "nvidia-fabricmanager"),
    ],
)
def test_a_bare_board_gets_both_managers_and_their_modules(card, system, version, fabric_manager):
    found = plan(board(card, system=system), version=version)
    assert (found.work["request"].packages[-1], found.work["request"].extras[-2:]) == (fabric_manager, EXTRAS)
    assert (LOADS_MODULES in found.steps, found.work["bridge"], found.blockers) == (True, True, [])
    assert "nvidia-fabricmanager.service" in found.work["unit"]
    assert "--fabric" in found.work["unit"]


def test_pcie_cards_and_older_boards_get_no_subnet_manager():
    older = node("10de:2330", fabric_manager_runs=False)
    older.gpu.nvswitches = 4
    for observed, managers in ((node(RTX_PRO_6000), []), (older, ["nvidia-fabricmanager"])):
        found = plan(observed)
        packages = [*found.work["request"].packages, *found.work["request"].extras]
        assert [name for name in packages if "fabric" in name or name in EXTRAS] == managers
        assert LOADS_MODULES not in found.steps


def test_a_kept_driver_gets_the_managers_at_its_version():
    found = plan(board(installed=INSTALLED))
    request = found.work["request"]
    assert (request.version, request.packages, request.extras) == (INSTALLED, ["nvidia-fabricmanager"], EXTRAS)
    assert ([problem.code for problem in found.problems], found.mends_gpus) == (["fabric_manager_mismatch"], True)


def test_the_subnet_manager_alone_waits_for_no_job():
    found = plan(board(installed=INSTALLED, fabric_manager=INSTALLED))
    assert found.steps[0].endswith("the NVSwitches need nvlsm and infiniband-diags")
    assert (found.steps[0].split()[0], found.idle_steps, bool(found.installation)) == ("complete", [], True)
    assert "start the fabric manager" in found.steps


def test_a_board_that_was_set_up_by_hand_gets_no_package_and_no_restart():
    found = plan(board(installed=INSTALLED, fabric_manager=INSTALLED, fabric_manager_runs=True))
    assert (found.work["request"], found.idle_steps, found.blockers, found.mends_gpus) == (None, [], [], False)


def test_the_distributions_driver_needs_nvlsm_from_elsewhere():
    ubuntu = {"system": "ubuntu 24.04"}
    (blocker,) = plan(board(**ubuntu), source="distribution").blockers
    assert (blocker.code, "nvlsm" in blocker.message) == ("driver_unavailable", True)
    nvidias = "https://developer.download.nvidia.com/compute/cuda/repos/ubuntu2404/x86_64"
    for observed in (board(**ubuntu, bridge={"lacks_packages": []}), board(**ubuntu, repositories=[nvidias])):
        assert plan(observed, source="distribution").work["request"].packages[-1] == "nvidia-fabricmanager-580"


@pytest.mark.parametrize(
    ("system", "package"), [("ubuntu 24.04", "linux-modules-extra"), ("rocky 9.6", "kernel-modules")]
)
def test_a_kernel_without_the_modules_is_refused(system, package):
    (blocker,) = plan(board(system=system, bridge={"lacks_modules": {KERNEL: ["mlx5_ib"]}})).blockers
    assert (blocker.code, f"{package}-{KERNEL}" in blocker.remedy) == ("fabric_module_missing", True)


def test_for_the_next_kernel_that_is_a_warning_until_the_node_is_to_reboot():
    working = {"installed": INSTALLED, "fabric_manager": INSTALLED, "fabric_manager_runs": True}
    observed = board(bridge={"lacks_modules": {KERNEL: [], "7": ["ib_umad"]}}, users=["Xorg (process 7)"], **working)
    assert (plan(observed).blockers, plan(observed).problems[0].code) == ([], "fabric_module_missing")
    assert plan(observed, version="590").blockers[0].code == "fabric_module_missing"
