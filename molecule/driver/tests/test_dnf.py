"""The driver through a real dnf, on a node that poses as AlmaLinux 9. Each test starts where the last one ended."""

import pytest

from lab import enterprise_linux

SETTINGS = {
    "gpufleet_roles": ["nvidia_driver"],
    "htcondor_enable_epel": False,
    "nvidia_driver_mirror_url": enterprise_linux.DRIVER_MIRROR,
}


@pytest.fixture(scope="module")
def node(lab):
    node = lab.node("alma")
    if node.exists("/var/lib/gpufleet") or node.exists("/etc/redhat-release"):
        lab.reset(node)
    enterprise_linux.pose(node, "580.95.05", "580.105.08", "590.48.01", "595.10.01")
    return node


@pytest.fixture
def site(lab, node):
    colons = node.run("gpg --with-colons --fingerprint NVIDIA").stdout
    fingerprint = colons.partition("\nfpr")[2].lstrip(":")[:40]

    def run(failed=0, **variables):
        settings = {**SETTINGS, "nvidia_driver_key_fingerprint": fingerprint, **variables}
        done = lab.playbook("site", extra_vars={"gpufleet_hosts": node.name, **settings})
        assert done.recap[node.name].failed == failed, done.output
        return done

    return run


def family(node):
    return dict(
        line.split() for line in node.run(r"rpm -qa '*nvidia*' --qf '%{NAME} %{VERSION}\n'").stdout.splitlines()
    )


def modules(node):
    """For the running kernel and the newer one, if that is installed."""
    return node.run("for kernel in $(ls /lib/modules); do modinfo -k $kernel -F version nvidia; done").stdout.split()


def assert_held(node):
    """The repository has newer versions, and with that option dnf sees those of every stream."""
    before = family(node)
    node.run("dnf -y --setopt='*.module_hotfixes=1' upgrade --exclude='kernel*'")
    assert family(node) == before


def test_the_newest_release_of_the_default_branch_is_installed_and_held(node, site):
    site()
    assert set(family(node).values()) == {"580.105.08"}
    assert {"kmod-nvidia-open-dkms", "nvidia-driver-cuda"} <= family(node).keys()
    assert "580.105.08" in node.read("/proc/driver/nvidia/version")
    assert node.run("rpm -q kernel-core").stdout.count("\n") == 1
    assert_held(node)
    assert site().recap[node.name].changed == 0


@pytest.mark.extended
def test_a_change_of_branch_replaces_the_family_for_both_kernels(node, site):
    node.run(f"dnf -y install kernel-core-{enterprise_linux.NEWER_KERNEL}")
    site(nvidia_driver_version="590")
    assert set(family(node).values()) == {"590.48.01"}
    assert modules(node) == ["590.48.01"] * 2
    assert "590.48.01" in node.read("/proc/driver/nvidia/version")
    assert "580" not in node.read("/etc/dnf/plugins/versionlock.list")


@pytest.mark.extended
def test_a_failed_build_is_undone_although_dnf_calls_it_a_success(node, site):
    before = family(node)
    run = site(failed=1, nvidia_driver_version="595")
    assert "[driver_build_failed]" in run.output
    assert "too few arguments to function" in run.output
    assert family(node) == before
    assert modules(node) == ["590.48.01"] * 2
    assert node.run("dnf check && nvidia-smi -L").stdout.count("UUID") == 1
    assert_held(node)


@pytest.mark.extended
def test_prebuilt_modules_replace_dkms_and_are_not_stranded_by_an_upgrade(node, site):
    enterprise_linux.offer_prebuilt(node, "590.48.01")
    node.run(f"rpm -e --nodeps kernel-core-{enterprise_linux.NEWER_KERNEL}")
    site(nvidia_driver_build="prebuilt")
    assert [name for name in family(node) if name.startswith("kmod")] == ["kmod-nvidia-open"]
    assert node.run("modinfo -F filename nvidia").stdout.endswith("/nvidia-open/nvidia.ko\n")
    node.run("dnf -y upgrade")
    assert node.run("rpm -q kernel-core").stdout.count("\n") == 1
    assert site().recap[node.name].changed == 0

    node.run("dnf -y --disableplugin=versionlock upgrade 'kernel*'")
    assert "reboot, to install NVIDIA driver 590.48.01 with the prebuilt open modules" in site().output
    assert f"kernel-core-0:{enterprise_linux.NEWER_KERNEL}.*" in node.read("/etc/dnf/plugins/versionlock.list")
