"""The tests of the node `sliced` follow one another."""

import json
import re
from pathlib import Path

import pytest

from lab import containers, jobs

HERE = Path(__file__).parent
CHANGED = {"A100": {"4g.20gb": 1}, "H100": {"7g.80gb": 1}}


@pytest.fixture
def node(lab):
    yield lab.node("sliced")
    lab.remove_all_jobs("sliced")


def slices(node):
    """Their profiles by UUID."""
    listing = node.run("nvidia-smi -L").stdout
    return {uuid: profile for profile, uuid in re.findall(r"MIG (\S+) .*\(UUID: (MIG-[\w-]+)", listing)}


def usable(node):
    return {*slices(node), jobs.hardware_gpus(node)[2]}


def in_cdi_spec(node):
    return {device["name"] for device in json.loads(node.read("/run/cdi/gpufleet.json"))["devices"]}


def apply_role(lab, layout, **options):
    return lab.playbook(
        HERE / "role.yml", hosts="sliced,guest", host_vars={"sliced": {"mig_layout": layout}}, **options
    )


def test_the_startd_advertises_exactly_the_declared_slices(node):
    assert sorted(slices(node).values()) == ["2g.10gb", "3g.20gb", "7g.80gb"]
    assert jobs.pool_gpus(node) == usable(node)


def test_a_gpu_that_cannot_be_reset_is_sliced_through_a_reboot(lab):
    guest = lab.node("guest")
    assert list(slices(guest).values()) == ["3g.20gb"] * 2
    assert "has 2 x 3g.20gb" in guest.run("journalctl -b -u gpufleet-mig").stdout
    assert "GPUFleetCordoned" not in jobs.machine_ad(guest)


def test_a_layout_that_does_not_fit_is_refused_on_the_open_node(lab, node):
    run = apply_role(lab, {"A100": {"3g.20gb": 2, "1g.5gb": 1}})
    assert "[mig_layout_impossible]" in run.output
    assert (run.recap["sliced"].failed, run.recap["sliced"].changed) == (1, 0)
    assert (run.recap["guest"].failed, run.recap["guest"].changed) == (0, 0), "a second run changes nothing"


def test_a_new_layout_waits_for_the_job_on_a_slice(lab, node):
    before = slices(node)
    held = jobs.HeldJob.start(node, "slices", "request_gpus = 4")
    assert "[mig_gpu_busy]" in lab.playbook(HERE / "module.yml").output
    preview = apply_role(lab, CHANGED, check=True, diff=True).output
    assert "Cost: restart. Jobs to wait for: 1." in preview
    assert "-MIG: 1 x 3g.20gb + 1 x 2g.10gb\n+MIG: 1 x 4g.20gb\n" in preview

    while_waiting = []

    def release_once_the_run_waits(line):
        if ": Wait for the node's jobs]" in line and not while_waiting:
            while_waiting.append((slices(node), held.is_alive()))
            held.release()

    done = apply_role(lab, CHANGED, watch=release_once_the_run_waits)
    held.finish()
    assert while_waiting == [(before, True)]
    assert "Done. The startd advertises 3 GPUs." in done.output, done.output
    assert sorted(slices(node).values()) == ["4g.20gb", "7g.80gb"]
    assert jobs.pool_gpus(node) == in_cdi_spec(node) == usable(node)
    assert not node.exists("/var/lib/gpufleet/mig-previous.json")


def test_the_slices_follow_a_reload_of_the_driver(node):
    before = slices(node)
    node.run(
        """set -e
        sed 's/^{/{"driver": null,/' /etc/lab/hardware.json > /tmp/unloaded.json
        python3 /opt/lab/hardware.py /tmp/unloaded.json
        python3 /opt/lab/hardware.py /etc/lab/hardware.json"""
    )
    assert slices(node) == {}
    node.run("systemctl try-restart gpufleet-mig.service")
    assert slices(node) == before


def test_a_card_that_computes_wrongly_offers_no_slice_until_it_has_passed(lab, node):
    before, hardware = slices(node), json.loads(node.read("/etc/lab/hardware.json"))
    card = jobs.hardware_gpus(node)[0]
    node.set_hardware({"gpus": [{"model": "a100", "compute_fault": "wrong_result"}, *hardware["gpus"][1:]]})
    apply_role(lab, {**CHANGED, "A100": {"7g.40gb": 1}})
    assert jobs.machine_ad(node)["GPUFleetOfflineCodes"] == ["selftest_wrong_result"]
    assert usable(node) - jobs.pool_gpus(node) == {uuid for uuid, kind in slices(node).items() if kind == "7g.40gb"}

    node.set_hardware(hardware)
    for run in (
        lab.playbook("gpu_online", hosts="sliced", extra_vars={"gpufleet_gpu": card}),
        apply_role(lab, CHANGED),
    ):
        assert run.rc == 0, run.output
    assert slices(node) == before


def test_after_a_cold_boot_the_slices_and_the_cdi_spec_precede_the_startd(node):
    before = slices(node)
    containers.load_docker_image(node)
    node.reboot()
    assert slices(node) == before
    assert jobs.pool_gpus(node) == in_cdi_spec(node) == usable(node)

    on_a_slice = 'require_gpus = regexp("MIG", DeviceName)\n'
    plain = jobs.submit_gpu_report(node, description=on_a_slice)
    docker = jobs.submit_gpu_report(node, description=on_a_slice + containers.UNIVERSES["docker"])
    for job in (plain, docker):
        report = json.loads(job.output())
        assigned = report["environment"]["CUDA_VISIBLE_DEVICES"]
        assert assigned in before
        assert report["cuda"] == [assigned.replace("MIG-", "GPU-")]  # the report spells every UUID so
