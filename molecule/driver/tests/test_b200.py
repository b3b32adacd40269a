"""An HGX B200, whose NVSwitches are behind a bridge."""

import pytest

from lab import jobs

AT_BOOT = "/etc/modules-load.d/gpufleet-nvlink.conf"


@pytest.fixture(scope="module")
def node(lab):
    return lab.node("b200")


def test_a_bare_board_runs_jobs_and_does_so_again_after_a_boot(lab, node):
    run = lab.playbook("site", hosts="b200")
    assert run.rc == 0, run.output
    assert len(jobs.gpu_report(node, 2)["cuda"]) == 2

    node.reboot()
    assert node.run("systemctl is-active nvidia-fabricmanager").stdout == "active\n"
    assert len(jobs.gpu_report(node, 2)["cuda"]) == 2


@pytest.mark.extended
def test_a_lost_subnet_manager_comes_back_without_a_restart(lab, node):
    started = jobs.startd_started(node)
    node.run("systemctl stop nvidia-fabricmanager && apt-get remove -y nvlsm && modprobe -r ib_umad")
    run = lab.playbook("site", hosts="b200")
    assert (run.rc, jobs.startd_started(node)) == (0, started), run.output
    assert len(jobs.gpu_report(node, 2)["cuda"]) == 2


@pytest.mark.extended
def test_a_minimum_that_is_met_costs_nothing_and_one_out_of_reach_leaves_the_node_open(lab, node):
    requests = len(lab.mirror_requests(node))
    met = lab.playbook("site", hosts="b200", extra_vars={"nvidia_driver_minimum_version": "590.44.01"})
    assert (met.rc, met.recap["b200"].changed, lab.mirror_requests(node)[requests:]) == (0, 0, []), met.output

    missed = lab.playbook("site", hosts="b200", extra_vars={"nvidia_driver_minimum_version": "590.99.01"})
    assert "590 at or above 590.99.01" in missed.output
    assert (missed.recap["b200"].failed, jobs.machine_ad(node).get("GPUFleetCordoned", False)) == (1, False)


@pytest.mark.extended
def test_remove_takes_the_list_of_modules_away_and_says_so(lab, node):
    assert node.exists(AT_BOOT)
    run = lab.playbook("remove", hosts="b200")
    assert (run.rc, node.exists(AT_BOOT)) == (0, False), run.output
    assert "List mlx5_ib and ib_umad" in run.output
