"""Debian 13's own driver, built by the real DKMS.

It compiles for Debian 12's kernel, and not for Debian 13's, where pci_resize_resource has gained an argument.
"""

import re

FAMILY = (
    "dpkg-query -W -f '${db:Status-Abbrev}${Package} ${Version}\\n' | grep -E '^.[^nc] .*(nvidia|cuda|glx)' || true"
)
COMPILER_ERROR = r"error: too few arguments to function .pci_resize_resource"


def test_a_failed_build_is_shown_and_undone(lab):
    node = lab.node("real-new")
    packages, boot = node.run(FAMILY).stdout, node.boot_id()

    run = lab.playbook("site", extra_vars={"gpufleet_hosts": node.name})

    assert run.recap[node.name].failed == 1, run.output
    assert "[driver_build_failed]" in run.output, run.output
    assert re.search(COMPILER_ERROR, run.output), run.output
    assert node.run(FAMILY).stdout == packages
    assert node.run("dpkg --audit; dkms status; apt-get -qq check").stdout == ""
    assert node.boot_id() == boot


def test_a_good_build_is_held_loaded_and_advertised(lab):
    node = lab.node("real-old")
    boot = node.boot_id()

    run = lab.playbook("site", extra_vars={"gpufleet_hosts": node.name})

    assert run.rc == 0, run.output
    version = node.run("modinfo -F version nvidia-current-open").stdout.strip()
    assert node.run("modinfo -F vermagic nvidia-current-open").stdout.startswith("6.1.")
    assert version in node.read("/proc/driver/nvidia/version")
    assert {"nvidia-open-kernel-dkms", "libcuda1", "libnvidia-ml1"} <= set(node.run("apt-mark showhold").stdout.split())
    assert node.run("dpkg --audit").stdout == ""
    assert node.boot_id() == boot
    assert [slot["TotalGPUs"] for slot in lab.slots(node.name)] == [1]
    assert lab.playbook("site", extra_vars={"gpufleet_hosts": node.name}).recap[node.name].changed == 0


def test_a_working_driver_outlives_a_failed_build_for_the_kernel_that_will_boot(lab):
    """Follows the test above."""
    node = lab.node("real-old")
    node.run(r"apt-get -qq install --no-install-recommends '?name(^linux-image-6\.12.*-amd64$)'")
    packages, built, boot = node.run(FAMILY).stdout, node.run("dkms status").stdout, node.boot_id()
    assert "installed" in built

    run = lab.playbook("site", extra_vars={"gpufleet_hosts": node.name})

    assert run.recap[node.name].failed == 1, run.output
    assert re.search(COMPILER_ERROR, run.output), run.output
    assert (node.run(FAMILY).stdout, node.run("dkms status").stdout, node.boot_id()) == (packages, built, boot)
    assert node.run("dpkg --audit; apt-get -qq check").stdout == ""
    assert lab.submit("request_gpus = 1", script="#!/bin/sh\nnvidia-smi -L\n").output().count("UUID") == 1
