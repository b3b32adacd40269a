"""Two nodes that pose as Ubuntu: `signed` has Secure Boot and no key, and `built` uses DKMS. One story, in order."""

from xml.etree import ElementTree

import pytest

from lab import jobs, ubuntu
from lab.ubuntu import Update

FIRST, SECOND, THIRD = Update(45, "580.95.05"), Update(50, "580.105.08"), Update(52, "580.105.08")
COMPUTES_WRONGLY = Update(55, "600.10.01")


@pytest.fixture(scope="module")
def nodes(lab):
    nodes = [lab.node("signed"), lab.node("built")]
    ubuntu.publish(nodes, FIRST)
    for node in nodes:
        ubuntu.pose(node, secure_boot=node.name == "signed")
    return nodes


@pytest.fixture
def site(lab, nodes):
    def run(hosts="signed,built", failing=(), **variables):
        done = lab.playbook("site", hosts=hosts, extra_vars=variables)
        assert {name for name, recap in done.recap.items() if recap.failed} == set(failing), done.output
        return done

    return run


def installed(node):
    rows = [
        line.split() for line in node.run("dpkg-query -W -f '${Package} ${db:Status-Status}\\n'").stdout.splitlines()
    ]
    return {name for name, status in rows if status == "installed"}


def kernels(node):
    """The version of each one's module. The last will boot."""
    releases = node.run("ls /boot | sed -n 's/^vmlinuz-//p' | sort -V").stdout.split()
    return {
        release: node.run(f"modinfo -k {release} -F version nvidia", check=False).stdout.strip() for release in releases
    }


def driver(node):
    report = ElementTree.fromstring(node.run("nvidia-smi -q -x").stdout)
    return f"{report.findtext('driver_version')}, {report.findtext('gpu/persistence_mode')}"


def test_secure_boot_gets_prebuilt_modules_and_dkms_the_kernels_compiler(site, nodes):
    signed, built = nodes
    run = site()
    assert "Secure Boot" in run.output
    assert f"linux-modules-nvidia-580-server-open-{FIRST.kernel}" in installed(signed)
    assert "nvidia-dkms-580-server-open" in installed(built) - installed(signed)
    assert "gcc-12" in installed(built) - installed(signed)
    assert [driver(node) for node in nodes] == [f"{FIRST.driver}, Enabled"] * 2


def test_an_unattended_upgrade_leaves_the_driver_working_now_and_after_a_reboot(nodes):
    signed, built = nodes
    ubuntu.publish(nodes, FIRST, SECOND)
    for node in nodes:
        node.run("apt-get update && unattended-upgrade")
        assert driver(node) == f"{FIRST.driver}, Enabled"
    assert kernels(built) == {FIRST.kernel: FIRST.driver, SECOND.kernel: FIRST.driver}
    assert kernels(signed) == {FIRST.kernel: FIRST.driver}


def test_a_new_prebuilt_driver_brings_its_kernel_and_stays_prebuilt(site, nodes):
    signed = nodes[0]
    site("signed", nvidia_driver_version=SECOND.driver, gpufleet_allow_reboot=True)
    assert signed.run("uname -r").stdout.strip() == SECOND.kernel
    assert driver(signed) == f"{SECOND.driver}, Enabled"
    assert f"linux-modules-extra-{SECOND.kernel}" in installed(signed)
    assert "nvidia-dkms-580-server-open" not in installed(signed)
    assert len(jobs.gpu_report(signed)["cuda"]) == 1
    assert [recap.changed for recap in site().recap.values()] == [0, 0]


@pytest.mark.extended
def test_a_kernel_from_the_administrator_gets_its_module_and_persistence_is_mended_at_no_cost(site, nodes):
    signed, built = nodes
    ubuntu.publish(nodes, FIRST, SECOND, THIRD)
    signed.run("apt-get update && apt-get install -y --allow-change-held-packages linux-image-generic-hwe-22.04")
    built.run("systemctl restart nvidia-persistenced")
    assert driver(built).endswith("Disabled")
    started = jobs.startd_started(signed)
    site()
    assert kernels(signed)[THIRD.kernel] == THIRD.driver
    assert "linux-image-generic-hwe-22.04" in signed.run("apt-mark showhold").stdout.split()
    assert jobs.startd_started(signed) == started
    assert driver(built).endswith("Enabled")


@pytest.mark.extended
def test_a_bad_prebuilt_driver_is_undone_with_its_kernel(site, nodes):
    signed = nodes[0]
    ubuntu.publish(nodes, FIRST, SECOND, THIRD, COMPUTES_WRONGLY)
    before = installed(signed), kernels(signed)
    site("signed", failing=["signed"], nvidia_driver_version="600", gpufleet_allow_reboot=True)
    assert (installed(signed), kernels(signed)) == before
    assert driver(signed) == f"{SECOND.driver}, Enabled"
    assert len(jobs.gpu_report(signed)["cuda"]) == 1


@pytest.mark.extended
def test_a_node_changes_its_kind_of_modules_and_the_kernel_is_held_only_for_prebuilt_ones(lab, site, nodes):
    built = nodes[1]
    ubuntu.publish(nodes, FIRST, SECOND)
    built.reboot()
    site("built", nvidia_driver_build="prebuilt", nvidia_driver_version=SECOND.driver)
    assert "nvidia-dkms-580-server-open" not in installed(built)
    assert driver(built) == f"{SECOND.driver}, Enabled"
    assert "linux-image" in built.run("apt-mark showhold").stdout

    site("built", nvidia_driver_build="dkms")
    assert [name for name in installed(built) if name.startswith("linux-modules-nvidia")] == []
    assert kernels(built)[SECOND.kernel] == SECOND.driver
    assert "linux-image" not in built.run("apt-mark showhold").stdout

    assert lab.playbook("remove", hosts="signed").rc == 0
    assert nodes[0].run("apt-mark showhold").stdout == ""
