"""nvidia_driver_minimum_version."""

import dataclasses
import types

import pytest
import yaml

from ansible_collections.gpufleet.htcondor.plugins.module_utils._driver.request import Request, resolve_request
from ansible_collections.gpufleet.htcondor.plugins.module_utils._packages.model import Installed, Offer
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure
from ansible_collections.gpufleet.htcondor.tests.unit.driver.test_driver_plan import A100, node, plan, settings

FLOORS = ["580.105.08", "570.195.03", "550.120"]
OFFERED = ("570.172.08", "580.95.05", "580.105.08", "580.126.09", "590.48.01")


def resolved(observed, offered=OFFERED, **variables):
    """The packages that the plan comes to, from a repository that has each of them in these versions."""
    request = plan(observed, **{"minimum_version": FLOORS, **variables}).work["request"]
    manager = types.SimpleNamespace(
        installed=lambda: {name: Installed(version) for name, version in observed.driver.packages.items()},
        offers=lambda names: {name: [Offer(f"{one}-1", request.origin) for one in offered] for name in names},
    )
    return resolve_request(request, manager, [])


@pytest.mark.parametrize(
    "typed",
    [
        "[570.195.03, 580.105.08]",
        "580.105.08",
        "570.195.03, 580.105.08",
        '" 570.195.03;580.105.08,\\n"',
        "['570.195.03, 580.105.08', 580.105.08]",
    ],
)
def test_a_node_below_its_floor_is_upgraded_however_that_is_typed(typed):
    found = plan(node(A100, installed="580.95.05"), minimum_version=yaml.safe_load(typed))
    assert (found.work["request"].version, found.work["request"].minimum) == ("580", "580.105.08")
    assert found.steps[0].endswith("580.95.05 is below the minimum, 580.105.08")
    assert found.idle_steps


@pytest.mark.parametrize("installed", ["580.105.08", "580.126.09", "570.211.01", "550.120", "550.127.05"])
def test_a_node_at_or_above_it_is_planned_as_without_one(installed):
    observed = node(A100, installed=installed)
    assert plan(observed, minimum_version=FLOORS) == plan(observed)


@pytest.mark.parametrize("installed", ["535.104.05", "590.44.01"])
def test_a_branch_without_a_floor_is_left_alone_with_a_warning(installed):
    observed = node(A100, installed=installed)
    found = plan(observed, minimum_version=FLOORS)
    assert [problem.code for problem in found.problems] == ["driver_no_minimum"]
    assert dataclasses.replace(found, problems=[]) == plan(observed)


@pytest.mark.parametrize(
    ("installed", "variables", "version"),
    [
        ("580.95.05", {}, "580.126.09"),
        ("580.95.05", {"version": 580}, "580.126.09"),
        ("580.95.05", {"version": "580.105.08"}, "580.105.08"),
        ("580.95.05", {"version": 590}, "590.48.01"),
        ("580.95.05", {"modules": "proprietary"}, "580.126.09"),
        ("580.105.08", {"modules": "proprietary"}, "580.105.08"),
        (None, {}, "580.126.09"),
    ],
)
def test_the_version_that_it_comes_to(installed, variables, version):
    assert resolved(node(A100, installed=installed), **variables).version == version


def test_packages_that_we_would_not_install_are_upgraded_as_they_are():
    packages = dict.fromkeys(("nvidia-dkms-550", "libnvidia-compute-550", "cuda-drivers-550"), "550.54.15-0ubuntu1")
    observed = node(
        A100, system="ubuntu 22.04", installed="550.54.15", packages=packages, kernel_part="nvidia-dkms-550"
    )
    wish = resolved(observed, offered=["550.90.07", "550.163.01"]).wish
    assert {name: wish.install[name] for name in packages} == dict.fromkeys(packages, "550.163.01-1")
    assert wish.remove == []


@pytest.mark.parametrize("installed", [None, "570.133.20"])
def test_a_repository_with_nothing_at_or_above_the_floor_is_named(installed):
    with pytest.raises(Failure, match=r"driver_unavailable.* 570 at or above 570\.195\.03\. On offer: 570\.172\.08"):
        resolved(node(A100, installed=installed), version=570)


def test_a_driver_that_cannot_be_changed_fails_only_below_its_floor():
    by_runfile = node(A100, installed="580.95.05", runfile=True, packages={}, kernel_part=None)
    image_built = plan(node(A100, installed="580.95.05"), minimum_version=FLOORS, gpufleet_install_packages=False)
    assert [one.code for one in image_built.blockers] == ["driver_below_minimum", "driver_missing"]
    assert [one.code for one in plan(by_runfile, minimum_version=FLOORS).blockers][1:] == ["driver_runfile"]
    assert plan(by_runfile, minimum_version="580.95.05").blockers == []


@pytest.mark.parametrize(
    ("typed", "version", "words"),
    [
        ("550.120", None, "has the number 550.12, and YAML drops"),
        ("[580.95.05, 550.120]", None, "has the number 550.12,"),
        ("580", None, "cannot hold 580"),
        ("'>=580.95.05'", None, "List one whole version for each branch"),
        ("{580: 580.95.05, R570: 570.195.03}", None, "List one whole version for each branch"),
        ("[580.105.08, 580.95.05]", None, "Keep the higher, 580.105.08"),
        ("580.105.08", "580.95.05", "is 580.95.05, which is below 580.105.08"),
        ("580.105.08", "580.95", "is 580.95, which is below 580.105.08"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(typed, version, words):
    with pytest.raises(Failure, match="bad_variable") as refusal:
        settings(minimum_version=yaml.safe_load(typed), version=version)
    assert words in str(refusal.value)


def test_a_download_counts_only_for_the_floor_that_it_was_made_for():
    request = Request("580", "nvidia-kernel-open-dkms", ["nvidia-driver-cuda"])
    # As release 0.2.0 stored it.
    assert request.fingerprint == "494ee7de0ecd21cd"
    assert dataclasses.replace(request, minimum="580.105.08").fingerprint != request.fingerprint
