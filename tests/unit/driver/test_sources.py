"""Repository, key and packages for each platform, as data: NVIDIA's repository is out of the lab's reach."""

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._driver import family
from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu.model import Device
from ansible_collections.gpufleet.htcondor.plugins.module_utils._packages.model import Installed
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.distribution import Distribution
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.nvidia_driver.request import wanted_packages
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.nvidia_driver.sources import find_sources
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.variables import check_variables
from ansible_collections.gpufleet.htcondor.tests.unit.observed import observation

UPSTREAM = "https://developer.download.nvidia.com/compute/cuda/repos"
KEY_2022 = ("3bf863cc.pub", "EB693B3035CD5710E231E123A4B469963BF863CC")


def platform(system, architecture="x86_64"):
    name, version = system.split()
    return Distribution(name, [], version, None, architecture)


def wanted(system, generation="hopper", *, nvswitches=0, architecture="x86_64", repositories=(), **variables):
    """For a node with no driver. Variables are given without the role's prefix."""
    variables = {f"nvidia_driver_{name}": value for name, value in variables.items()}
    driver = {"boot_kernel": "new", "running_kernel": "old", "modules": {}, "repositories": list(repositories)}
    node = observation(platform=platform(system, architecture), driver=driver, gpu={"nvswitches": nvswitches})
    card = Device(name="Card", pci_address="0000:10:00.0", pci_id="10de:0000", architecture=generation, healthy=False)
    return wanted_packages(node, [card], check_variables(variables, variables.get))


@pytest.mark.parametrize(
    ("system", "folder", "key", "branch"),
    [
        ("debian 12", "debian12", KEY_2022, "580"),
        ("debian 13", "debian13", ("8793F200.pub", "02182E60104FCDC26EAE1B8597A5D4CB8793F200"), "590"),
        ("ubuntu 22.04", "ubuntu2204", KEY_2022, "580"),
        ("ubuntu 24.04", "ubuntu2404", KEY_2022, "580"),
        ("rocky 9.5", "rhel9", ("D42D0685.pub", "610C7B14E068A878070DA4E99CD0A493D42D0685"), "580"),
        ("rhel 10.0", "rhel10", ("CDF6BA43.pub", None), "580"),
    ],
)
@pytest.mark.parametrize(("architecture", "processor"), [("x86_64", "x86_64"), ("aarch64", "sbsa")])
def test_repository_key_and_default_branch(system, folder, key, branch, architecture, processor):
    plan = wanted(system, architecture=architecture)
    repository = plan.installation.repository
    assert repository.url == plan.request.origin == f"{UPSTREAM}/{folder}/{processor}"
    assert (repository.key_url, repository.key_fingerprint) == (f"{repository.url}/{key[0]}", key[1])
    assert (plan.request.version, plan.modules) == (branch, "open")


@pytest.mark.parametrize(
    ("system", "asked", "names"),
    [
        ("debian 12", "nvidia 580 open", "nvidia-kernel-open-dkms nvidia-driver-cuda"),
        ("debian 13", "nvidia 590 proprietary", "nvidia-kernel-dkms nvidia-driver-cuda"),
        ("debian 12", "distribution 535 proprietary", "nvidia-kernel-dkms libcuda1 libnvidia-ml1 nvidia-smi"),
        ("debian 13", "distribution 550 open", "nvidia-open-kernel-dkms libcuda1 libnvidia-ml1 nvidia-smi"),
        ("ubuntu 22.04", "nvidia 580 proprietary", "nvidia-dkms-580 libnvidia-compute-580 nvidia-utils-580"),
        ("ubuntu 24.04", "nvidia 580 open", "nvidia-dkms-580-open libnvidia-compute-580 nvidia-utils-580"),
        ("ubuntu 24.04", "nvidia 590 open", "nvidia-dkms-open libnvidia-compute"),
        (
            "ubuntu 24.04",
            "distribution 580 open",
            "nvidia-dkms-580-server-open nvidia-headless-580-server-open nvidia-utils-580-server",
        ),
        ("almalinux 9.5", "nvidia 580 proprietary", "kmod-nvidia-latest-dkms nvidia-driver-cuda"),
        ("centos 10", "nvidia 590 open", "kmod-nvidia-open-dkms nvidia-driver-cuda"),
    ],
)
def test_compute_only_packages_which_the_node_will_recognise(system, asked, names):
    source, version, modules = asked.split()
    plan = wanted(system, source=source, version=version, modules=modules)
    part = plan.request.kernel_part
    assert [part, *plan.request.packages] == names.split()
    assert (plan.installation is None) == (source == "distribution")

    installed = {name: Installed(f"{version}.1.01-1") for name in names.split()}
    assert family.members(installed) == installed
    assert (family.kernel_part(installed), family.flavour(part, version)) == (part, modules)
    assert find_sources(platform(system)).source_of(dict.fromkeys(installed, f"{version}.1.01-1")) == source


@pytest.mark.parametrize(
    ("system", "source", "version", "name"),
    [
        ("debian 12", "nvidia", "570", "nvidia-fabricmanager-570"),
        ("debian 13", "nvidia", "590", "nvidia-fabricmanager"),
        ("ubuntu 22.04", "nvidia", "580", "nvidia-fabricmanager"),
        ("ubuntu 24.04", "distribution", "580", "nvidia-fabricmanager-580"),
        ("rocky 9.5", "nvidia", "570", "nvidia-fabric-manager"),
        ("rocky 10.0", "nvidia", "580", "nvidia-fabricmanager"),
    ],
)
def test_the_fabric_manager_has_the_version_of_the_driver(system, source, version, name):
    assert wanted(system, nvswitches=4, source=source, version=version).request.packages[-1] == name


@pytest.mark.parametrize(("system", "name"), [("ubuntu 24.04", "linux-headers"), ("rocky 9.5", "kernel-devel")])
def test_headers_for_the_kernel_that_will_boot_come_first(system, name):
    assert wanted(system).request.headers == [["new", f"{name}-new"], ["old", f"{name}-old"]]


def test_dkms_comes_from_epel():
    assert wanted("rocky 9.5").installation.prerequisites == ["epel-release"]


@pytest.mark.parametrize(
    ("system", "generation", "version"),
    [("debian 13", "volta", "550"), ("ubuntu 22.04", "kepler", "470"), ("ubuntu 24.04", "kepler", "470")],
)
def test_a_card_that_nvidias_repository_has_left_gets_the_distributions_driver(system, generation, version):
    plan = wanted(system, generation)
    assert (plan.request.origin, plan.request.version, plan.modules) == ("distribution", version, "proprietary")


@pytest.mark.parametrize(
    ("system", "variables", "code"),
    [
        ("debian 13", {"source": "nvidia", "version": "580"}, "driver_unavailable"),
        ("rocky 10.0", {"version": "570"}, "driver_unavailable"),
        ("rocky 9.5", {"source": "distribution"}, "driver_unavailable"),
        ("debian 13", {"source": "distribution", "generation": "blackwell"}, "driver_impossible"),
        ("debian 11", {}, "platform_unsupported"),
    ],
)
def test_what_a_platform_does_not_have_is_refused(system, variables, code):
    with pytest.raises(Failure) as refusal:
        wanted(system, **variables)
    assert [problem.code for problem in refusal.value.problems] == [code]


def test_a_mirror_keeps_nvidias_fingerprint_unless_it_has_its_own_key():
    mirror = {"source": "mirror", "mirror_url": "http://m/cuda/"}
    repository = wanted("debian 12", **mirror).installation.repository
    assert (repository.key_url, repository.key_fingerprint) == (
        "http://m/cuda/debian12/x86_64/3bf863cc.pub",
        KEY_2022[1],
    )
    assert wanted("debian 12", key_url="http://m/key", **mirror).installation.repository.key_fingerprint is None


def test_a_repository_that_the_site_has_is_not_added_again():
    assert wanted("debian 12", repositories=[f"{UPSTREAM}/debian12/x86_64"]).installation is None
    assert wanted("rocky 9.5", repositories=[f"{UPSTREAM}/rhel9/x86_64"]).installation.repository is None


@pytest.mark.parametrize(
    ("system", "name", "version", "source"),
    [
        ("debian 12", "cuda-drivers-535", "535.216.03-1", "nvidia"),
        ("debian 13", "nvidia-kernel-open-dkms", "590.48.01-1", "nvidia"),
        ("ubuntu 24.04", "nvidia-dkms-580", "580.95.05-0ubuntu1", "nvidia"),
        ("ubuntu 24.04", "nvidia-dkms-580", "580.95.05-0ubuntu0.24.04.2", "distribution"),
    ],
)
def test_whose_packages_a_node_has(system, name, version, source):
    assert find_sources(platform(system)).source_of({name: version}) == source
