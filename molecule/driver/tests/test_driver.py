"""One story in order, with a different part for each node in every run of site."""

import re

import pytest

from lab import jobs, wait_for
from lab.jobs import HeldJob

NODES = ("hgx", "drv", "nouv", "image")
VIEWER = """[Service]
ExecStart=python3 -c 'import ctypes, time; ctypes.CDLL("libnvidia-ml.so.1"); time.sleep(9999)'
[Install]
WantedBy=multi-user.target
"""


class Site:
    """Keeps each node's variables from run to run."""

    def __init__(self, lab):
        self.lab = lab
        self.declared = {name: {} for name in NODES}

    def __call__(self, failing=(), wait=60, **changes):
        for name, variables in changes.items():
            self.declared[name].update(variables)
        run = self.lab.playbook(
            "site", host_vars=self.declared, extra_vars={"gpufleet_hosts": ",".join(changes), "gpufleet_wait": wait}
        )
        assert {name for name, recap in run.recap.items() if recap.failed or recap.unreachable} == set(failing), (
            run.output
        )
        return run


@pytest.fixture(scope="module")
def site(lab):
    return Site(lab)


@pytest.fixture(scope="module")
def nodes(lab):
    return [lab.node(name) for name in NODES]


def loaded(node):
    banner = node.run("cat /proc/driver/nvidia/version", check=False).stdout
    return banner and (re.search(r"\d{3}\.\d+\.\d+", banner)[0], "open" if "Open" in banner else "proprietary")


def packages(node):
    """Each with its state, where `hi` is held and installed."""
    listing = node.run("dpkg-query -W -f '${Package} ${db:Status-Abbrev} ${Version}\\n' '*nvidia*' 'libcuda*'").stdout
    rows = [line.split() for line in listing.splitlines()]
    return {row[0]: (row[1], row[2]) for row in rows if row[1][1] not in "nc"}


def is_whole(node, version):
    return set(packages(node).values()) == {("hi", f"{version}-1")} and not node.run("dpkg --audit").stdout


def is_closed(node):
    return jobs.machine_ad(node).get("GPUFleetCordoned", False)


def keep_driver_in_use(node):
    """Also after a reboot. A program counts as a user once it has run for some seconds."""
    node.write("/etc/systemd/system/viewer.service", VIEWER)
    node.run("systemctl enable --now viewer")
    wait_for(
        lambda: int(node.run("ps -o etimes= -p $(systemctl show -P MainPID viewer)").stdout) > 10, "a lasting user"
    )


def test_a_driver_is_chosen_installed_or_kept(site, nodes):
    hgx, drv, nouv, image = nodes
    run = site(hgx={}, drv={}, nouv={}, image={})
    assert (
        "590 is the default for these cards on this platform, and NVIDIA recommends the open modules for Hopper"
        in run.output
    )
    assert loaded(hgx) == ("590.48.01", "open")
    assert is_whole(hgx, "590.48.01")
    assert len(jobs.gpu_report(hgx, 2)["cuda"]) == 2
    assert (jobs.machine_ad(hgx)["GPUFleetDiscovery"], "0000:c1:00.0" in run.output) == ("ok", False)

    assert is_whole(drv, "580.95.05")
    assert "nvidia-fabricmanager" in packages(hgx).keys() - packages(drv).keys() - packages(nouv).keys()

    assert "Volta cards need the proprietary modules" in run.output
    assert loaded(image) == ("580.95.05", "proprietary")

    assert "[nouveau_bound]" in run.output
    assert "reboot, to free the cards from nouveau" in run.output
    assert (loaded(nouv), is_closed(nouv)) == ("", False)


def test_packages_are_fetched_while_jobs_run_and_changed_once_they_have_ended(lab, site, nodes):
    hgx, drv, nouv, image = nodes
    held, before, booted = HeldJob.start(drv, "upgrade"), packages(drv), drv.boot_id()
    hgx.run("apt-get install -y --allow-downgrades --allow-change-held-packages nvidia-fabricmanager=590.44.01-1")
    hgx.run("systemctl restart nvidia-fabricmanager", check=False)
    run = site(
        wait=0,
        drv={"nvidia_driver_version": "590.44.01"},
        hgx={},
        nouv={"gpufleet_allow_reboot": "true"},
        image={"nvidia_driver_version": None, "nvidia_driver_minimum_version": "590.44.01, 580.100.01"},
    )
    assert (packages(drv), is_closed(drv), held.is_alive()) == (before, True, True)
    fetched = drv.run("ls /var/lib/gpufleet/packages/driver").stdout
    assert "libcuda1_590.44.01" in fetched
    assert "libcuda1_580.95.05" in fetched

    assert "[fabric_manager_mismatch] The fabric manager is 590.44.01, and the driver 590.48.01." in run.output
    assert is_whole(hgx, "590.48.01")
    assert loaded(nouv) == ("590.48.01", "open")
    assert len(jobs.pool_gpus(nouv)) == 1
    assert "580.95.05 is below the minimum, 580.100.01" in run.output
    assert loaded(image) == ("580.105.08", "proprietary")

    held.finish()
    requests = len(lab.mirror_requests(*nodes))
    site(drv={})
    assert lab.mirror_requests(*nodes)[requests:] == []
    assert is_whole(drv, "590.44.01")
    assert "libnvidia-gpucomp-580" in before.keys() - packages(drv).keys()
    assert (loaded(drv), drv.boot_id(), is_closed(drv)) == (("590.44.01", "open"), booted, False)


def test_unattended_upgrades_cannot_move_the_driver(nodes):
    drv = nodes[1]
    drv.run("apt-get update && apt-get install -y --no-install-recommends unattended-upgrades")
    drv.write("/etc/apt/apt.conf.d/99any", 'Unattended-Upgrade::Origins-Pattern { "origin=*"; };\n')
    assert "libcuda1" in drv.run("apt list --upgradable").stdout
    drv.run("unattended-upgrade", check=False)
    drv.run("apt-get dist-upgrade -y")
    assert is_whole(drv, "590.44.01")


def test_a_driver_that_does_not_build_or_does_not_work_is_undone(site, nodes):
    hgx, drv, nouv, _image = nodes
    before = {node: (packages(node), loaded(node)) for node in (hgx, drv, nouv)}
    booted = drv.boot_id()
    keep_driver_in_use(nouv)
    run = site(
        failing=["hgx", "drv", "nouv"],
        drv={"nvidia_driver_version": "595", "gpufleet_allow_reboot": True},
        hgx={"nvidia_driver_version": "605"},
        nouv={"nvidia_driver_version": "600"},
    )
    assert re.search(r"\[driver_build_failed\] Driver 595.10.01 .*\.c:\d+:\d+: error:", run.output)
    assert "[gpus_lost_by_change]" in run.output
    assert {node: (packages(node), loaded(node)) for node in before} == before
    assert drv.boot_id() == booted
    # Into the new driver, and back into the old.
    assert len(re.findall(r": Reboot the node[\w ]*\] \**\n(?:skipping.*\n)*changed: \[nouv\]", run.output)) == 2
    for node, words in ((drv, "error:"), (hgx, "worked before the change"), (nouv, "wrong")):
        ad = jobs.machine_ad(node)
        assert words in ad["GPUFleetFailure"]
        assert "GPUFleetCordoned" not in ad
        assert not node.run("dpkg --audit").stdout
    assert len(jobs.gpu_report(hgx, 2)["cuda"]) == 2


@pytest.mark.extended
def test_a_downgrade_a_mismatch_and_a_driver_that_is_in_use(site, nodes):
    hgx, drv, nouv, _image = nodes
    nouv.run("systemctl disable --now viewer")
    keep_driver_in_use(drv)
    family = " ".join(f"{name}=590.44.01-1" for name in packages(nouv))
    nouv.run(f"apt-get install -y --allow-downgrades --allow-change-held-packages {family}")
    assert "mismatch" in nouv.run("nvidia-smi -L 2>&1", check=False).stdout

    parameters = {"NVreg_RestrictProfilingToAdminUsers": 0}
    run = site(
        hgx={
            "nvidia_driver_version": 580,
            "nvidia_driver_modules": "proprietary",
            "nvidia_driver_parameters": parameters,
        },
        drv={"nvidia_driver_version": "590.48.01", "gpufleet_allow_reboot": False},
        nouv={"nvidia_driver_version": None},
    )
    assert loaded(hgx) == ("580.105.08", "proprietary")
    assert is_whole(hgx, "580.105.08")
    assert "RmProfilingAdminOnly: 0" in hgx.read("/proc/driver/nvidia/params")
    assert "GPUFleetFailure" not in jobs.machine_ad(hgx)

    assert "[driver_mismatch]" in run.output
    assert loaded(nouv) == ("590.44.01", "open")
    assert len(jobs.gpu_report(nouv)["cuda"]) == 1

    assert "reboot, to install NVIDIA driver 590.48.01" in run.output
    assert "in use by python3" in run.output
    assert is_whole(drv, "590.44.01")
    assert not is_closed(drv)


@pytest.mark.extended
def test_an_upgrade_with_a_reboot_and_a_module_for_a_new_kernel(site, nodes):
    _hgx, drv, nouv, _image = nodes
    booted, held = drv.boot_id(), HeldJob.start(nouv, "kernel")
    nouv.run("apt-get install -y linux-image-99.1.0-1-lab")
    run = site(drv={"gpufleet_allow_reboot": True}, nouv={}, hgx={"nvidia_driver_boot_timeout": 5})
    assert drv.boot_id() != booted
    assert loaded(drv) == ("590.48.01", "open")
    assert len(jobs.gpu_report(drv, 2)["cuda"]) == 2

    assert "[driver_module_missing] Kernel 99.1.0-1-lab" in run.output
    assert nouv.run("modinfo -k 99.1.0-1-lab -F version nvidia").stdout == "590.44.01\n"
    assert not is_closed(nouv)
    held.finish()


@pytest.mark.extended
def test_a_second_run_changes_nothing_and_contacts_no_repository(lab, site, nodes):
    requests = len(lab.mirror_requests(*nodes))
    run = site(hgx={}, drv={}, nouv={}, image={})
    assert [recap.changed for recap in run.recap.values()] == [0] * len(NODES)
    assert lab.mirror_requests(*nodes)[requests:] == []


@pytest.mark.extended
def test_a_module_that_will_not_unload_leaves_the_node_as_it_was(site, nodes):
    hgx = nodes[0]
    options = hgx.read("/etc/modprobe.d/gpufleet-nvidia.conf")
    hgx.run("touch /run/lab-kernel/in-use")
    run = site(failing=["hgx"], hgx={"nvidia_driver_version": "580.95.05", "nvidia_driver_parameters": {}})
    assert "[driver_in_use]" in run.output
    assert "takes jobs again" in run.output
    assert is_whole(hgx, "580.105.08")
    assert hgx.read("/etc/modprobe.d/gpufleet-nvidia.conf") == options


@pytest.mark.extended
def test_a_cold_boot_has_the_driver_ready_for_the_startd_and_a_hung_one_delays_it_only_briefly(nodes):
    hgx = nodes[0]
    hgx.reboot()
    ad = jobs.machine_ad(hgx)
    assert (ad["GPUFleetDiscovery"], ad["TotalGPUs"]) == ("ok", 2)
    made = [int(time) for time in hgx.run("stat -c %Z /dev/nvidia-uvm /dev/nvidiactl /dev/nvidia0").stdout.split()]
    assert max(made) <= jobs.startd_started(hgx) + 1
    assert len(jobs.gpu_report(hgx, 2)["cuda"]) == 2

    hardware = {"gpus": [{"model": "h100", "count": 2}], "other_devices": ["nvswitch"]}
    hgx.set_hardware({**hardware, "faults": [{"kind": "hang", "library": "nvml", "program": "nvidia-smi"}]})
    hgx.reboot()
    assert hgx.run("systemctl show -P Result gpufleet-driver").stdout == "timeout\n"
    assert hgx.run("systemctl is-active condor").stdout == "active\n"
