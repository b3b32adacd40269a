"""Prebuilt modules, Secure Boot and what DKMS needs. The lab runs the same with real apt and dnf."""

from dataclasses import replace

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._driver import (
    family,
    kernel_holds,
    kernel_packages,
    kernels,
    prebuilt,
    toolchain,
)
from ansible_collections.gpufleet.htcondor.plugins.module_utils._driver.request import Request
from ansible_collections.gpufleet.htcondor.plugins.module_utils._packages import rpm
from ansible_collections.gpufleet.htcondor.plugins.module_utils._packages.model import Installed
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.files import digest
from ansible_collections.gpufleet.htcondor.tests.unit.driver.test_driver_plan import A100, V100, node, plan

VERSION, UBUNTUS, KERNELS = "580.95.05", "580.95.05-0ubuntu0.24.04.2", "6.8.0-45.45+1"
SERVER = {
    "nvidia-kernel-common-580-server": UBUNTUS,
    "nvidia-kernel-source-580-server-open": UBUNTUS,
    "nvidia-headless-no-dkms-580-server-open": UBUNTUS,
    "linux-modules-nvidia-580-server-open-6.8.0-45-generic": KERNELS,
    "linux-modules-nvidia-580-server-open-generic-hwe-24.04": KERNELS,
    "linux-image-6.8.0-45-generic": KERNELS,
    "linux-image-generic-hwe-24.04": KERNELS,
}
DESKTOP = {"nvidia-kernel-common-580": UBUNTUS, "linux-modules-nvidia-580-6.8.0-45-generic": KERNELS}
ALMA = {"kmod-nvidia-open": "580.95.05-2.el9_7", "nvidia-kmod-common": "3:580.95.05-1.el9"}
RED_HAT = {
    "kmod-nvidia-open-580.95.05-5.14.0-611.5.1": "3:580.95.05-3.el9_7",
    "nvidia-kmod-common": "3:580.95.05-1.el9",
}
FAMILIES = [
    ("ubuntu 24.04", SERVER, "linux-modules-nvidia-580-server-open-{release}"),
    ("ubuntu 22.04", DESKTOP, "linux-modules-nvidia-580-{release}"),
    ("almalinux 9.7", ALMA, "kmod-nvidia-open"),
    ("rhel 9.7", RED_HAT, "kmod-nvidia-open-{version}-{kernel}"),
]


def installed(versions):
    return {name: Installed(version) for name, version in versions.items()}


def signed(system, versions, **driver):
    """A node with Secure Boot and no key, whose packages are observed as on a real one."""
    found = prebuilt.find(installed(versions))
    packages = {name: package.version for name, package in family.members(installed(versions)).items()}
    seen = {"packages": packages, "kernel_part": found.kernel_part, "prebuilt": found.pattern}
    return node(A100, system=system, installed=VERSION, secure_boot=True, **seen, **driver)


@pytest.mark.parametrize(("system", "versions", "pattern"), FAMILIES)
@pytest.mark.parametrize("variables", [{"version": "580.105.08"}, {"minimum_version": "580.105.08"}])
def test_a_new_version_stays_prebuilt_and_needs_no_key(system, versions, pattern, variables):
    planned = plan(signed(system, versions), **variables)
    request = planned.work["request"]
    assert (planned.blockers, planned.installation, request.prebuilt, request.headers) == ([], None, pattern, [])
    assert not any(map(prebuilt.builds_modules, [request.kernel_part, *request.packages]))


@pytest.mark.parametrize(("system", "versions", "pattern"), FAMILIES)
def test_it_is_kept_and_gets_a_module_for_a_new_kernel_at_no_cost(system, versions, pattern):
    assert plan(signed(system, versions), build="prebuilt").work["request"] is None
    observed = signed(system, versions, boot_kernel="new")
    observed.driver.modules["new"] = None
    planned = plan(observed)
    assert (planned.work["request"].prebuilt, planned.blockers, planned.idle_steps) == (pattern, [], [])


def test_a_new_branch_keeps_to_the_nodes_series():
    request = plan(signed("ubuntu 24.04", DESKTOP), version=590).work["request"]
    assert (request.kernel_part, request.prebuilt) == ("nvidia-kernel-common-590", "linux-modules-nvidia-590-{release}")


@pytest.mark.parametrize("asked", [{"secure_boot": True}, {"build": "prebuilt"}])
def test_it_is_chosen_when_asked_for_or_when_secure_boot_has_no_key(asked):
    def chosen(system):
        observed = node(A100, system=system, secure_boot="secure_boot" in asked)
        return plan(observed, build=asked.get("build", "auto"))

    ubuntu, alma = chosen("ubuntu 24.04"), chosen("almalinux 10.1")
    assert ubuntu.blockers == alma.blockers == []
    assert (ubuntu.work["request"].origin, ubuntu.installation) == ("distribution", None)
    assert ubuntu.work["request"].prebuilt == "linux-modules-nvidia-580-server-open-{release}"
    assert alma.work["request"].prebuilt == "kmod-nvidia-open"
    assert alma.installation.packages == ["almalinux-release-nvidia-driver"]


def test_otherwise_a_new_node_gets_dkms_as_before():
    for observed in ({}, {"secure_boot": True, "key_enrolled": True}):
        assert plan(node(A100, system="ubuntu 24.04", **observed)).work["request"].kernel_part == "nvidia-dkms-580-open"


@pytest.mark.parametrize(
    ("card", "system", "variables"),
    [
        (A100, "debian 13", {}),
        (A100, "rocky 9.7", {}),
        (V100, "almalinux 9.7", {}),
        (A100, "ubuntu 24.04", {"source": "nvidia"}),
    ],
)
def test_where_there_is_none_it_is_refused(card, system, variables):
    (blocker,) = plan(node(card, system=system), build="prebuilt", **variables).blockers
    assert blocker.code == "prebuilt_unavailable"


def test_a_source_without_prebuilt_modules_does_not_turn_the_node_to_dkms():
    (blocker,) = plan(signed("ubuntu 24.04", SERVER), version="590", source="nvidia").blockers
    assert blocker.code == "prebuilt_unavailable"
    (blocker,) = plan(signed("ubuntu 24.04", SERVER), build="dkms").blockers
    assert blocker.code == "secure_boot_key"


def test_a_change_that_builds_no_module_needs_no_key():
    for observed in (signed("ubuntu 24.04", SERVER), node(A100, installed=VERSION, secure_boot=True)):
        observed.gpu.nvswitches = 4
        observed.driver.fabric_manager_runs = False
        planned = plan(observed)
        assert planned.blockers == []
        assert "fabricmanager" in planned.work["request"].packages[0]


@pytest.mark.parametrize(
    ("system", "make", "key", "has_prebuilt"),
    [
        ("ubuntu 22.04", "update-secureboot-policy --new-key", "/var/lib/shim-signed/mok/MOK.der", True),
        ("debian 12", "openssl req", "/var/lib/dkms/mok.pub", False),
        ("debian 13", "dkms generate_mok", "/var/lib/dkms/mok.pub", False),
        ("almalinux 9.7", "dkms generate_mok", "/var/lib/dkms/mok.pub", True),
    ],
)
def test_the_remedy_for_a_missing_key_fits_the_platform(system, make, key, has_prebuilt):
    (blocker,) = plan(node(A100, system=system, secure_boot=True), build="dkms").blockers
    assert f"`{make}" in blocker.remedy
    assert f"`mokutil --import {key}`" in blocker.remedy
    assert ("prebuilt" in blocker.remedy) == has_prebuilt


@pytest.mark.parametrize(
    "versions",
    [
        {**SERVER, "nvidia-dkms-580-server-open": UBUNTUS},
        {"akmod-nvidia": "3:580.95.05-1.el9", "kmod-nvidia-5.14.0-611.el9.x86_64": "3:580.95.05-1.el9"},
        {"kmod-nvidia-open-dkms": "3:580.95.05-1.el9"},
        {"nvidia-kernel-common-570-server": UBUNTUS, "linux-modules-nvidia-570-server-generic": KERNELS},
    ],
)
def test_other_drivers_are_not_taken_for_prebuilt_and_leave_the_kernel_free(versions):
    packages = installed({**versions, "linux-image-generic": KERNELS})
    assert (prebuilt.find(packages), kernel_holds.wanted(packages)) == (None, set())


def test_what_brings_a_new_kernel_is_held():
    assert kernel_holds.wanted(installed(SERVER)) == {name for name in SERVER if name.endswith("hwe-24.04")}
    old, new = "5.14.0-570.el9", "5.14.0-611.5.1.el9_7"
    parts = {rpm.Rpm(name, "x86_64", one).key: one for name in ("kernel", "kernel-core") for one in (new, old)}
    parts.update({"kernel-devel-matched": new, "kernel-srpm-macros": "1.0-13.el9"})
    locks = {rpm.lock_line(key, parts[key]) for key in kernel_holds.wanted(installed({**ALMA, **parts}))}
    assert locks == {f"{name}-0:{new}.*" for name in ("kernel", "kernel-core", "kernel-devel-matched")}


def test_red_hats_package_is_named_after_the_driver_and_the_kernel():
    name = prebuilt.package_name(FAMILIES[-1][2], "580.105.08", "6.12.0-124.20.1.el10_1.x86_64")
    assert name == "kmod-nvidia-open-580.105.08-6.12.0-124.20.1"


def test_only_the_new_kernels_own_packages_are_undone_with_it():
    names = ["linux-headers-6.8.0-50", "linux-modules-6.8.0-50-generic", "linux-image-6.8.0-501-generic", "linux-base"]
    assert [name for name in names if kernel_packages.belongs_to(name, "6.8.0-50-generic")] == names[:2]


@pytest.mark.parametrize(
    ("text", "package"),
    [
        ("x86_64-linux-gnu-gcc-99 (Ubuntu 12.3.0-1ubuntu1~22.04) 12.3.0", "gcc-99"),
        ("aarch64-linux-gnu-gcc-99 (Debian 14.2.0-19) 14.2.0", "gcc-99"),
        ("x86_64-linux-gnu-gcc-98 (Ubuntu 11.4.0-1ubuntu1~22.04) 11.4.0", None),
        ("", None),
    ],
)
def test_the_kernel_names_its_compiler(tmp_path, text, package):
    for folder in ("boot", "usr/bin"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "usr/bin/x86_64-linux-gnu-gcc-98").touch(0o755)
    (tmp_path / "boot/config-6.8").write_text(f'CONFIG_CC_VERSION_TEXT="{text}"\n')
    assert toolchain.missing_compiler("6.8", str(tmp_path)) == package


@pytest.mark.parametrize("said", ["/bin/sh: 1: gcc-12: not found", "make: gcc-12: No such file or directory"])
def test_a_missing_compiler_is_named_as_the_cause_of_a_failed_build(tmp_path, monkeypatch, said):
    log = tmp_path / "nvidia/580.95.05/build/make.log"
    log.parent.mkdir(parents=True)
    log.write_text(f"DKMS make.log\n{said}\nmake: *** Error 127\n\n# exit code: 2\n# elapsed time: 00:00:00\n-----\n")
    monkeypatch.setattr(kernels, "_DKMS", tmp_path)
    assert said in kernels.compiler_errors(0)


def test_a_kept_dkms_driver_gets_the_headers_of_kernels_to_come_at_no_cost():
    observed = node(A100, installed=VERSION, secure_boot=True, lacks_headers=["linux-headers-amd64"])
    planned = plan(observed)
    assert "only with linux-headers-amd64" in planned.steps[0]
    assert (planned.blockers, planned.idle_steps) == ([], [])
    assert plan(replace(observed, idle_work=True)).work["request"] is None


def test_persistence_mode_is_turned_on_at_no_cost_unless_it_is_left_to_the_package():
    observed = node(A100, installed=VERSION)
    observed.gpu.devices[0].persistence_mode = False
    planned, left = plan(observed), plan(observed, persistence=False)
    assert ("turn persistence mode on" in planned.steps, planned.idle_steps) == (True, [])
    assert "--persistence" in planned.work["unit"]
    assert "persistence" not in left.work["unit"] + "".join(left.steps)


def test_a_change_that_an_earlier_release_began_keeps_its_fingerprint():
    stored = {"packages": [], "extras": [], "headers": [], "origin": None, "advice": ""}
    assert Request("580", "dkms").fingerprint == digest({"version": "580", "kernel_part": "dkms", **stored})


def test_a_processor_without_a_driver_is_refused():
    observed = node(A100, system="rhel 9.7")
    observed.platform = replace(observed.platform, architecture="ppc64le")
    (blocker,) = plan(observed).blockers
    assert (blocker.code, "ppc64le" in blocker.message) == ("platform_unsupported", True)
