"""What the nvidia_driver role decides, for nodes that are described as node_info would."""

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.config import Setting
from ansible_collections.gpufleet.htcondor.plugins.module_utils._driver import kernels
from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu import pci_ids
from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu.model import Device, Driver, GpuReport
from ansible_collections.gpufleet.htcondor.plugins.module_utils._health import gpu_record
from ansible_collections.gpufleet.htcondor.plugins.module_utils._protocol.observation import StagedDriver
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._components.nvidia_driver.plan import (
    NvidiaDriverPlan,
    plan_nvidia_driver,
)
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._run.course import plan_course
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.variables import check_variables
from ansible_collections.gpufleet.htcondor.tests.unit.observed import KERNEL, observation

K80, V100, A100, B200, GH200, FUTURE = "10de:102d", "10de:1db1", "10de:20b0", "10de:2901", "10de:2342", "10de:3f00"
INSTALLED = "580.95.05"


def node(*cards, system="debian 12", installed=None, secure_boot=False, bound_to=None, **driver):
    devices = [
        Device(
            vendor="nvidia" if card.startswith("10de") else "amd",
            pci_address=f"0000:{0x10 + position:02x}:00.0",
            pci_id=card,
            architecture=pci_ids.architecture(card),
            name=pci_ids.model(card),
            healthy=bool(installed) or None,
            kernel_driver=bound_to,
        )
        for position, card in enumerate(cards)
    ]
    seen = Driver(loaded_version=installed, library_version=installed, flavour=installed and "open")
    report = GpuReport("ok" if installed else "unavailable", driver=seen, devices=devices, secure_boot=secure_boot)
    packages = dict.fromkeys(("nvidia-kernel-open-dkms", "nvidia-driver-cuda"), f"{installed}-1") if installed else {}
    name, version = system.split()
    return observation(
        platform={"id": name, "version": version},
        gpu=report,
        cards=gpu_record.remember([], report, 0),
        driver={
            **dict.fromkeys(("loaded", "device_files"), bool(installed)),
            "packages": packages,
            "kernel_part": next(iter(packages), None),
            "modules": {KERNEL: installed},
            **driver,
        },
    )


def settings(**variables):
    named = {
        name if name.startswith("gpufleet") else f"nvidia_driver_{name}": value for name, value in variables.items()
    }
    return check_variables(named, named.get)


def plan(observed, **variables):
    return plan_nvidia_driver(observed, settings(**variables))


def course(observed, **variables):
    return plan_course(observed, {"nvidia_driver": plan(observed, **variables)}, False, settings(**variables))


@pytest.mark.parametrize(
    ("cards", "system", "version", "kernel_part", "why"),
    [
        ([A100], "debian 12", "580", "nvidia-kernel-open-dkms", "recommends the open modules for Ampere"),
        ([V100, A100], "debian 12", "580", "nvidia-kernel-dkms", "Volta cards need the proprietary"),
        ([V100], "debian 13", "550", "nvidia-kernel-dkms", "Volta cards need the proprietary"),
        ([B200], "rocky 9.6", "580", "kmod-nvidia-open-dkms", "Blackwell cards need the open"),
        ([FUTURE], "debian 13", "590", "nvidia-kernel-open-dkms", "open modules"),
    ],
)
def test_with_no_settings_the_cards_decide(cards, system, version, kernel_part, why):
    chosen = plan(node(*cards, system=system))
    assert (chosen.work["request"].version, chosen.work["request"].kernel_part) == (version, kernel_part)
    assert why in chosen.steps[0]


@pytest.mark.parametrize(
    ("cards", "variables", "words"),
    [
        ([V100], {"modules": "open"}, "(Volta) works only with the proprietary"),
        ([V100], {"version": "590"}, "up to branch 580"),
        ([B200], {"modules": "proprietary"}, "(Blackwell) works only with the open"),
        ([GH200], {"modules": "proprietary"}, "(Grace Hopper) works only with the open"),
        ([B200], {"source": "distribution"}, "needs branch 570"),
        ([V100, B200], {}, "Move one kind of card"),
        ([K80], {}, "up to branch 470"),
        ([A100], {"version": "615", "modules": "proprietary"}, "no proprietary modules from branch 615"),
    ],
)
def test_an_impossible_driver_is_refused_before_any_step(cards, variables, words):
    refused = plan(node(*cards), **variables)
    assert (refused.steps, refused.idle_steps) == ([], [])
    assert refused.blockers[0].code == "driver_impossible"
    assert words in str(refused.blockers[0])


def test_no_driver_is_installed_for_an_amd_card_or_one_that_a_virtual_machine_has():
    for observed in (node("1002:740f"), node(A100, bound_to="vfio-pci")):
        assert plan(observed, version="580") == NvidiaDriverPlan()


@pytest.mark.parametrize("variables", [{}, {"version": 580}, {"version": INSTALLED}, {"source": "distribution"}])
def test_a_working_driver_is_kept_unless_another_is_asked_for(variables):
    kept = plan(node(A100, installed=INSTALLED), **variables)
    assert (kept.work["request"], kept.installation, kept.idle_steps) == (None, None, [])


def test_a_change_of_flavour_keeps_the_version_and_a_change_of_version_the_flavour():
    other_flavour = plan(node(A100, installed=INSTALLED), modules="proprietary").work["request"]
    assert (other_flavour.version, other_flavour.kernel_part) == (INSTALLED, "nvidia-kernel-dkms")
    [step] = plan(node(A100, installed=INSTALLED), version="580.9").idle_steps
    assert (step.id, step.text) == (
        "driver.install:580.9:open:dkms",
        "install NVIDIA driver 580.9 with the open modules",
    )


def test_secure_boot_and_a_runfile_are_named_before_the_node_is_closed():
    assert "[secure_boot_key]" in course(node(A100, installed=INSTALLED, secure_boot=True), version="590").blockers
    assert not course(node(A100, installed=INSTALLED, secure_boot=True, key_enrolled=True), version="590").blockers
    assert not course(node(A100, installed=INSTALLED, secure_boot=True)).blockers

    by_runfile = node(A100, installed=INSTALLED, runfile=True, packages={}, kernel_part=None)
    assert "[driver_runfile]" in course(by_runfile, version="590").blockers
    kept = course(by_runfile)
    assert (kept.blockers, [problem.code for problem in kept.problems]) == ("", ["driver_runfile"])


def test_a_running_kernel_without_headers_means_a_reboot_and_no_closing_without_one():
    observed = node(
        A100, installed=INSTALLED, boot_kernel="6.12.9-amd64", modules={KERNEL: INSTALLED, "6.12.9-amd64": INSTALLED}
    )
    request = plan(observed, version="590").work["request"]
    assert [release for release, _package in request.headers] == ["6.12.9-amd64", KERNEL]
    fetched = {"request": request.fingerprint, "stage": "fetched", "disturbs": True, "version": "590.48.01"}
    observed.driver.staged = StagedDriver(**fetched, kernels=["6.12.9-amd64"])

    refused, allowed = course(observed, version="590"), course(observed, version="590", gpufleet_allow_reboot=True)
    assert (refused.roles_for_idle_node, refused.parked) == ([], False)
    assert refused.owed == [
        "reboot, to install NVIDIA driver 590.48.01 with the open modules (set gpufleet_allow_reboot)"
    ]
    assert (allowed.roles_for_idle_node, allowed.needs_reboot, allowed.reboots_next) == (["nvidia_driver"], True, False)


def test_an_installation_that_was_cut_short_is_finished_whatever_is_asked_for_now():
    cut_short = {"request": "other", "stage": "begun", "disturbs": True, "version": "590.48.01"}
    [step] = plan(node(A100, installed=INSTALLED, staged=cut_short)).idle_steps
    assert (step.id, step.text) == ("driver.finish:begun:590.48.01", "finish installing NVIDIA driver 590.48.01")


def test_a_repository_that_the_site_has_is_not_added_again():
    url = "https://developer.download.nvidia.com/compute/cuda/repos/debian12/x86_64"
    assert plan(node(A100)).installation.repository.url == url
    assert plan(node(A100, repositories=[url])).installation is None


def test_no_package_is_touched_where_none_may_be():
    assert plan(node(A100), gpufleet_install_packages=False).blockers[0].code == "driver_missing"
    lacks_module = node(A100, installed=INSTALLED, boot_kernel="7", modules={KERNEL: INSTALLED, "7": None})
    assert plan(lacks_module).work["request"].headers[0] == ["7", "linux-headers-7"]
    image_built = plan(lacks_module, gpufleet_install_packages=False)
    assert (image_built.work["request"], image_built.problems[0].code) == (None, "driver_module_missing")


@pytest.mark.parametrize(
    "variables",
    [
        {"version": "latest"},
        {"version": "580.95.05-1"},
        {"parameters": {"NVreg_X": "1\ninstall nvidia /bin/sh"}},
        {"parameters": {"blacklist": 1}},
        {"parameters": {"NVreg_X": True}},
        {"services": ["condor.service"]},
        {"mirror_url": "http://mirror"},
        {"gpufleet_max_unavailable": "110%"},
        {"gpufleet_max_unavailable": "half"},
        {"gpufleet_evict_after": "2w"},
    ],
)
def test_bad_values_are_refused(variables):
    with pytest.raises(Failure, match=next(iter(variables))):
        settings(**variables)


@pytest.mark.parametrize(
    ("default", "saved", "boots"),
    [
        ("0", "", "6.1.0-10-amd64"),
        ('"Advanced options>Debian, with Linux 6.1.0-9-amd64"', "", "6.1.0-9-amd64"),
        ("saved", "saved_entry=0123abcd-6.1.0-1-amd64", "6.1.0-1-amd64"),
        ("saved", "", "6.1.0-10-amd64"),
    ],
)
def test_the_kernel_that_will_boot_is_the_newest_unless_grub_names_another(tmp_path, default, saved, boots):
    for folder in ("boot/grub", "etc/default"):
        (tmp_path / folder).mkdir(parents=True)
    for release in ("6.1.0-1-amd64", "6.1.0-9-amd64", "6.1.0-10-amd64", "0-rescue-99"):
        (tmp_path / f"boot/vmlinuz-{release}").touch()
    (tmp_path / "etc/default/grub").write_text(f"GRUB_DEFAULT={default}\n")
    (tmp_path / "boot/grub/grubenv").write_text(f"{saved}\n")
    assert kernels.next_boot(str(tmp_path)) == boots


def test_a_host_with_a_schedd_is_never_rebooted():
    observed = node(A100, installed=INSTALLED, users=["Xorg (process 7)"])
    observed.htcondor.site_settings["DAEMON_LIST"] = Setting("DAEMON_LIST", "MASTER STARTD SCHEDD", "")
    refused = course(observed, version="590", gpufleet_allow_reboot=True)
    assert (refused.roles_for_idle_node, refused.may_reboot) == ([], False)
    assert "schedd" in refused.owed[0]
