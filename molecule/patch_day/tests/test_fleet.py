"""Three busy nodes, of which two may be closed at once. One story, in order."""

import json
import re
import time
from pathlib import Path

import pytest

from lab import jobs, kernel_packages, updates, wait_for
from lab.closures import Closures
from lab.deb import Package
from lab.jobs import HeldJob

SITE = Path(__file__).parents[1] / "site/site.yml"
NAMES = ("p1", "p2", "p3")
NEWER, BROKEN = kernel_packages.NEWER, "99.2.0-1-lab"
HOOKS = {"gpufleet_before_close": "before_close.yml", "gpufleet_after_open": "{{ playbook_dir }}/after_open.yml"}
FIRMWARE = {"name": "firmware", "revision": "2.4", "tasks": "flash.yml", "reboot": True, "verify": "verify.yml"}
# Names of the families that the other roles keep at their versions, a package that the site holds, and two others.
KEPT = ("nvidia-container-toolkit", "site-held", "site-client")
TOOLS = ("site-tool", "site-library")


def packages(names, version):
    return [Package(name, version) for name in names]


def versions(node, *names):
    return node.run(f"dpkg-query -W -f '${{Version}} ' {' '.join(names)}").stdout.split()


def now():
    time.sleep(1)
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def story(node):
    """What has happened since the last call."""
    return node.run("cat /var/log/site; : >/var/log/site").stdout.split()


@pytest.fixture(scope="module")
def nodes(lab):
    nodes = [lab.node(name) for name in NAMES]
    updates.publish(nodes, packages((*KEPT, *TOOLS), "1"))
    for node in nodes:
        updates.boot_newest_kernel(node)
        node.run(f"apt-get update && apt-get install -y {' '.join((*KEPT, *TOOLS))} && apt-mark hold site-held")
        node.write("/etc/systemd/system/boots.service", "[Service]\nExecStart=sh -c 'echo boot >>/var/log/site'\n")
        node.run("systemctl add-wants multi-user.target boots && : >/var/log/site")
    assert lab.playbook("site", hosts=",".join(NAMES)).rc == 0
    return nodes


@pytest.fixture
def site(lab, nodes):
    def run(variables, failing=(), hosts=NAMES, **options):
        variables = {"gpufleet_allow_reboot": True, "gpufleet_wait": 0, **HOOKS, **variables}
        done = lab.playbook(SITE, hosts=",".join(hosts), extra_vars=variables, **options)
        assert {name for name, recap in done.recap.items() if recap.failed or recap.unreachable} == set(failing), (
            done.output
        )
        return done

    return run


def test_updates_a_driver_a_step_and_a_reboot_take_one_wait_and_one_boot(site, nodes):
    kernel = kernel_packages.metapackages(NEWER, "2")
    updates.publish(nodes, packages((*KEPT, "site-tool"), "2"), security=[*kernel, Package("site-library", "2")])
    since = now()
    patch_day = {
        "gpufleet_updated_since": since,
        "gpufleet_booted_since": since,
        "os_updates_exclude": "site-cl*",
        "nvidia_driver_version": "590.48.01",
        "gpufleet_steps": [FIRMWARE],
    }
    held, closures = {node.name: HeldJob.start(node, "patched") for node in nodes}, Closures(nodes)

    plan = site({**patch_day, "os_updates_scope": "security"}, hosts=["p1"], check=True).output
    assert re.search(r"Packages: linux-headers-99\S+ 1, .*linux-image-\w+ 2, site-library 2\.", plan), plan
    assert "The updates bring a new kernel, so a reboot follows." in plan
    assert not nodes[0].exists("/var/lib/gpufleet/updates.json")

    site(patch_day)
    [canary] = (node for node in nodes if node.name in closures.nodes_closed())
    assert all(node.run("ls /var/lib/gpufleet/updates/archives/site-tool_2_*.deb").rc == 0 for node in nodes)
    assert [versions(node, "site-tool") for node in nodes] == [["1"]] * 3
    held[canary.name].finish()

    def in_the_step(line):
        return "Flash the firmware" in line and wait_for(lambda: "flash" in canary.read("/var/log/site"), "the step")

    def in_the_reboot(line):
        return "Reboot the node" in line and flashed() and wait_for(is_going_down, "the reboot")

    def flashed():
        return '"ran"' in canary.read("/var/lib/gpufleet/steps.json")

    def is_going_down():
        return canary.run("uname -r; systemctl is-system-running", check=False).stdout != before

    canary.run("touch /run/flash-takes-long")
    assert not site(patch_day, watch=in_the_step).recap
    assert "[step_still_running]" in site(patch_day, hosts=[canary.name]).output
    before = canary.run("rm /run/flash-takes-long; uname -r; systemctl is-system-running", check=False).stdout
    assert not site(patch_day, watch=in_the_reboot).recap
    wait_for(lambda: NEWER in canary.run("uname -r", check=False).stdout, "the new kernel")
    canary.wait_until_booted()
    assert closures.nodes_closed() == [canary.name]

    def release_jobs(line):
        for name in re.findall(r"(p\d) is closed since", line):
            held[name].release()

    site({**patch_day, "gpufleet_wait": 600}, watch=release_jobs)
    assert closures.most_at_once() == 2
    for node in nodes:
        if node is not canary:
            held[node.name].finish()
        flashes = ["flash"] * (2 if node is canary else 1)
        assert story(node) == ["before_close", *flashes, "boot", "verify", "after_open"]
        assert node.run("uname -r").stdout.strip() == NEWER
        assert "590.48.01" in node.read("/proc/driver/nvidia/version")
        assert (versions(node, *KEPT), versions(node, *TOOLS)) == (["1"] * 3, ["2"] * 2)
        assert f"linux-image-{NEWER}" in node.run("apt-mark showauto").stdout.split()
        assert "GPUFleetCordoned" not in jobs.machine_ad(node)
    assert len(jobs.gpu_report(canary)["cuda"]) == 1
    assert [recap.changed for recap in site(patch_day).recap.values()] == [0] * 3


def test_the_audit_shows_the_step(lab, nodes, tmp_path):
    lab.playbook("audit", hosts="p1", extra_vars={"gpufleet_report_dir": str(tmp_path)})
    [node] = json.loads((tmp_path / "audit.json").read_text())["nodes"]
    assert node["steps"] == {"firmware": "2.4"}


def test_a_kernel_whose_module_does_not_build_stops_at_the_canary(site, nodes, tmp_path):
    broken = kernel_packages.kernel(BROKEN, tmp_path, "#error this interface is gone\n")
    updates.publish(nodes, [*broken, *kernel_packages.metapackages(BROKEN, "3")])
    run = site({"gpufleet_updated_since": now()}, failing=["p1"])
    assert re.search(r"\[rollout_halted\] .* on p1: \[kernel_without_module\] .*this interface is gone", run.output)
    assert [story(node) for node in nodes] == [["before_close", "after_open"], [], []]
    canary = nodes[0]
    assert not canary.exists(f"/boot/vmlinuz-{BROKEN}")
    assert canary.run("dpkg --audit && apt-get check && dpkg -s linux-image-$(dpkg --print-architecture)").rc == 0
    assert len(jobs.gpu_report(canary)["cuda"]) == 1


def test_a_failing_step_without_undo_leaves_the_canary_closed_with_its_error(site, nodes):
    canary, said = nodes[0], 'No "BMC" at $(HOSTNAME) {{ 1 + 1 }} \\'
    canary.write("/etc/flash-fails", said)
    run = site({"gpufleet_steps": [{**FIRMWARE, "revision": "2.5"}]}, failing=["p1"])
    assert "[rollout_halted]" in run.output
    assert [story(node) for node in nodes] == [["before_close", "flash"], [], []]
    ad = jobs.machine_ad(canary)
    assert ad["GPUFleetCordoned"]
    assert said in ad["GPUFleetFailure"]


def test_a_step_that_fails_its_check_is_undone_and_the_hooks_end_their_pair(site, nodes):
    canary = nodes[0]
    canary.run("rm /etc/flash-fails && touch /etc/verify-fails")
    run = site({"gpufleet_steps": [{**FIRMWARE, "revision": "2.6", "undo": "undo.yml"}]}, ["p1"], hosts=["p1"])
    assert "Step firmware 2.6 failed in its verify" in run.output
    assert story(canary) == ["flash", "boot", "verify", "undo", "boot", "after_open"]
    assert "GPUFleetCordoned" not in jobs.machine_ad(canary)


def test_a_reboot_is_owed_until_it_is_allowed_and_a_withdrawn_one_ends_the_pair(site, nodes):
    node, asked = nodes[1], {"gpufleet_reboot_if_required": True}
    node.run("touch /run/reboot-required")
    held = HeldJob.start(node, "withdrawn")
    run = site({**asked, "gpufleet_allow_reboot": False}, hosts=["p2"])
    assert "Still owed: reboot, since /run/reboot-required asks for it (set gpufleet_allow_reboot)" in run.output
    assert story(node) == []
    accepting = {"gpufleet_accept": ["halted_elsewhere"]}
    site({**asked, **accepting}, hosts=["p2"])
    assert jobs.machine_ad(node)["GPUFleetCordoned"]
    site(accepting, hosts=["p2"])
    assert story(node) == ["before_close", "after_open"]
    held.finish()


def test_the_failure_is_cleared_with_the_step(site, nodes):
    site({}, hosts=["p1"])
    assert "GPUFleetFailure" not in jobs.machine_ad(nodes[0])
