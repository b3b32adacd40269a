"""Updates through a real dnf, and on a node whose modules are prebuilt."""

import time

import pytest

from lab import enterprise_linux, jobs, ubuntu, updates
from lab.ubuntu import Update

ADVISORY = """\
<updates><update type="security" status="final" version="1"><id>LAB-1</id><title>Kernel</title>
<issued date="2026-01-01 00:00:00"/><severity>Important</severity><pkglist><collection>{}</collection></pkglist>
</update></updates>
"""
ROW = '<package name="{0}" version="5.14.0" release="570.el9" epoch="0" arch="{1}"><filename>x</filename></package>'


def patch(lab, node, failed=0, check=False, **variables):
    since = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(time.time()))
    always = {"gpufleet_allow_reboot": True, "gpufleet_accept": ["halted_elsewhere"], "gpufleet_updated_since": since}
    run = lab.playbook("site", hosts=node.name, extra_vars={**always, **variables}, check=check)
    assert run.recap[node.name].failed == failed, run.output
    return run.output


def running(node):
    return node.run("uname -r").stdout.strip()


def test_dnf_installs_the_security_updates_and_keeps_the_driver(lab):
    node = lab.node("pel")
    enterprise_linux.pose(node, "580.95.05", "580.105.08")
    updates.boot_newest_kernel(node)
    fingerprint = node.run("gpg --with-colons --fingerprint NVIDIA").stdout.partition("\nfpr")[2].lstrip(":")[:40]
    settings = {
        "gpufleet_roles": ["nvidia_driver", "os_updates"],
        "htcondor_enable_epel": False,
        "nvidia_driver_mirror_url": enterprise_linux.DRIVER_MIRROR,
        "nvidia_driver_key_fingerprint": fingerprint,
        "nvidia_driver_version": "580.95.05",
    }
    patch(lab, node, **settings, gpufleet_updated_since=None)
    settings["os_updates_scope"] = "security"
    assert "[security_updates_unknown]" in patch(lab, node, 1, check=True, **settings)

    machine = node.run("uname -m").stdout.strip()
    rows = (ROW.format(f"kernel-{part}", machine) for part in ("core", "devel", "devel-matched"))
    node.write("/tmp/updateinfo.xml", ADVISORY.format("".join(rows)))
    node.run("modifyrepo_c /tmp/updateinfo.xml /srv/system/repodata")
    assert "has no time zone, and is read as" in patch(lab, node, **settings)
    assert running(node).startswith(enterprise_linux.NEWER_KERNEL)
    assert "580.95.05" in node.read("/proc/driver/nvidia/version")
    assert node.run("rpm -q --qf '%{RELEASE} ' kernel-devel-matched system-release").stdout == "570.el9 503.el9 "

    node.run("dnf -y downgrade dkms python3-dnf-plugin-versionlock")
    node.run("echo 'system-release-0:5.14.0-503.el9.*' >>/etc/dnf/plugins/versionlock.list")
    settings.update(os_updates_scope="all", os_updates_exclude=["python3-dnf-*"])
    plan = patch(lab, node, check=True, gpufleet_reboot_if_required=True, **settings)
    assert "Packages: dkms 5.14.0-570.el9." in plan
    assert "reboot_need_unknown" not in plan


@pytest.mark.extended
def test_a_prebuilt_node_gets_a_kernel_only_with_a_module_for_its_driver(lab):
    node, kernels = lab.node("psigned"), [Update(45, "580.95.05"), Update(50, "580.95.05"), Update(52, "580.105.08")]
    ubuntu.publish([node], kernels[0])
    ubuntu.pose(node, secure_boot=True)
    patch(lab, node, gpufleet_updated_since=None)

    ubuntu.publish([node], *kernels[:2])
    patch(lab, node)
    assert running(node) == kernels[1].kernel
    assert "linux-image-generic-hwe-22.04" in node.run("apt-mark showhold").stdout.split()
    assert len(jobs.gpu_report(node)["cuda"]) == 1

    ubuntu.publish([node], *kernels)
    assert "[kernel_kept]" in patch(lab, node)
    assert not node.exists(f"/boot/vmlinuz-{kernels[2].kernel}")
