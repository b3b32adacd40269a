"""Cordons and outages outlast other administrators, lost records and files that are cut short."""

import pytest

from lab import jobs

NODE = "cordons"


@pytest.fixture(scope="module")
def play(lab):
    def run(playbook, **variables):
        # Without the health check, which would put the files back first.
        done = lab.playbook(playbook, hosts=NODE, extra_vars={"startd_gpu_health": False, **variables})
        assert done.rc == 0, done.output
        return done.output

    run("site")
    return run


def test_cordons_and_an_outage_survive(lab, play):
    node = lab.node(NODE)
    gpu, held = jobs.hardware_gpus(node)[1], jobs.HeldJob.start(node, "lost-files")
    play("cordon", gpufleet_reason="bad DIMM", gpufleet_cordon_name="hardware")
    play("cordon", gpufleet_reason="patch day")
    assert "It said: patch day" in play("uncordon")
    play("gpu_offline", gpufleet_gpu=gpu, gpufleet_reason="Xid 79")

    node.run("rm /var/lib/gpufleet/{state,gpus}.json; sed -i '/^STARTD.START @=/q' /etc/condor/gpufleet/startd.conf")
    assert node.run("condor_config_val START", check=False).rc
    assert "cut short: /etc/condor/gpufleet/startd.conf" in " ".join(play("site").split())
    ad = jobs.machine_ad(node)
    assert (ad["GPUFleetCordonReason"], ad["GPUFleetOfflineGPUs"]) == ("hardware: bad DIMM", [gpu])

    play("uncordon", gpufleet_cordon_name="hardware")
    assert "GPUFleetCordoned" not in jobs.machine_ad(node)
    held.finish()
