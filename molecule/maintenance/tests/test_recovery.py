"""Changes that fail, and runs that die."""

import concurrent.futures
import json

import pytest

from lab import jobs, wait_for

NODE = "recovery"

# Kills the run's module on the node as soon as it has noted what to roll back to.
KILL_MID_RESTART = """
until grep -qs '"rollback": {' /var/lib/gpufleet/state.json; do sleep 0.05; done
sleep 0.2
kill -9 $(awk -v inode=":$(stat -c %i /var/lib/gpufleet/lock) " 'index($0, inode) { print $5 }' /proc/locks)
"""


@pytest.fixture
def audit(lab, tmp_path):
    def causes():
        lab.playbook("audit", extra_vars={"gpufleet_hosts": NODE, "gpufleet_report_dir": str(tmp_path)})
        (entry,) = json.loads((tmp_path / "audit.json").read_text())["nodes"]
        return {gpu["uuid"]: gpu["cause"]["code"] for gpu in entry["gpus"] if gpu["state"] == "lost"}

    return causes


def restart_by_hand(node):
    node.run("systemctl restart condor")
    wait_for(
        lambda: node.run('condor_status -direct "$(head -1 /var/log/condor/.startd_address)"', check=False).rc == 0,
        "the startd",
    )


@pytest.mark.parametrize("kept", [False, pytest.param(True, marks=pytest.mark.extended)], ids=["deleted", "kept"])
def test_a_broken_dynamic_slot_is_named_and_mended_when_its_neighbour_has_ended(lab, site, node, audit, kept):
    if node.htcondor < (24, 5):
        pytest.skip("No job can break a slot in this release.")
    # HTCondor's own way to test this: the starter exits as if it could not clean up.
    settings = f"TEST_JOB_CAN_BREAK_SLOT = true\nCONTINUE_TO_ADVERTISE_BROKEN_DYNAMIC_SLOTS = {kept}\n"
    node.write("/etc/condor/config.d/50-breakable", settings)
    if kept:
        restart_by_hand(node)
    neighbour = jobs.HeldJob.start(node, "neighbour")
    (lost,) = jobs.gpu_report(node, description="+StarterShouldExitBroken = 1")["cuda"]
    mark = "SlotBrokenReason" if kept else "BrokenSlotGPUs"
    wait_for(lambda: any(mark in slot for slot in lab.slots(NODE)), "the slot to break")
    node.run("rm /etc/condor/config.d/50-breakable")
    assert audit() == {lost: "slot_broken"}

    with concurrent.futures.ThreadPoolExecutor() as pool:
        run = pool.submit(site, wait=120)
        wait_for(lambda: jobs.machine_ad(node).get("GPUFleetCordoned") or run.done(), "the cordon")
        neighbour.finish()
    output = run.result().output
    assert "Cost: restart. Jobs to wait for: 1." in output
    assert f"is broken: Could not clean up after job. No job can get {lost}." in output
    assert "Done. The startd advertises 2 GPUs." in output
    assert lost in jobs.gpu_report(node, gpus=2)["cuda"]


@pytest.mark.extended
@pytest.mark.parametrize(("share", "code"), [("nonsense=1", "startd_no_slots"), ("cpus=500", "slot_broken")])
def test_slots_that_cannot_be_built_are_named_and_mended_once_corrected(site, node, audit, share, code):
    if node.htcondor < (24, 2):
        pytest.skip("This release exits instead.")
    node.write("/etc/condor/config.d/50-none", f"SLOT_TYPE_1 = {share}\nNUM_SLOTS_TYPE_1 = 1\n")
    restart_by_hand(node)
    assert audit() == dict.fromkeys(jobs.hardware_gpus(node), code)
    refused = site(fails=True, check=True).output
    assert f"[{code}]" in refused
    assert "/etc/condor/config.d/50-none, line 1" in refused

    node.run("rm /etc/condor/config.d/50-none")
    output = site().output
    assert "Cost: restart." in output
    assert "Done. The startd advertises 2 GPUs." in output


def test_the_next_run_finishes_one_that_died_during_the_restart(site, node):
    site.declare_a_restart()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        killer = pool.submit(node.run, KILL_MID_RESTART, timeout=60)
        site(fails=True)
        killer.result()
    assert node.exists("/etc/condor/gpufleet/cordon.conf")

    assert "Done. The startd advertises 2 GPUs." in site().output
    assert "GPUFleetCordoned" not in jobs.machine_ad(node)


def test_a_configuration_that_the_startd_will_not_run_on_is_rolled_back_and_not_tried_again(site, node):
    node.write("/etc/condor/config.d/50-slots", "SLOT_TYPE_1 = cpus=1, GPUs=1\nNUM_SLOTS_TYPE_1 = 2\n")
    node.write("/etc/condor/config.d/51-static", "SLOT1_EXECUTE = $(Scratch:$(EXECUTE))\n")
    assert "load the changed GPU inventory or slot settings" in site().output
    verified = node.read("/etc/condor/gpufleet/startd.conf")

    # Only the startd itself finds out that this is no folder.
    fatal = {"startd_gpu_discovery_timeout": 77, "startd_gpu_attributes": {"Scratch": "x"}}
    run = site(fails=True, **fatal)
    if node.htcondor < (24, 2):
        # This release exits, so the throwaway shows it.
        assert "[policy_invalid]" in run.output
        assert run.recap[NODE].changed == 0
        return
    assert "[slot_broken]" in run.output
    assert "takes jobs again" in run.output
    assert node.read("/etc/condor/gpufleet/startd.conf") == verified
    assert len(jobs.gpu_report(node)["cuda"]) == 1

    again = site(fails=True, **fatal)
    assert "[change_rejected]" in again.output
    assert again.recap[NODE].changed == 0
    assert site(check=True, maintenance_retry=True, **fatal).recap[NODE].changed


def test_slots_that_leave_a_gpu_out_never_count_as_success(site, node):
    # The plan cannot foresee slots with a `minimal` share, so it is the verification that must notice.
    node.write("/etc/condor/config.d/50-slots", "SLOT_TYPE_1 = minimal, cpus=1, GPUs=1\nNUM_SLOTS_TYPE_1 = 1\n")
    run = site(fails=True)
    assert f"lacks {jobs.hardware_gpus(node)[1]}" in run.output or f"lacks {jobs.hardware_gpus(node)[0]}" in run.output
    assert "/etc/condor/config.d/50-slots, line 1" in run.output
    assert jobs.machine_ad(node)["GPUFleetCordonReason"].startswith("failed: ")

    node.run("rm /etc/condor/config.d/5[01]-s*")
    assert "Done. The startd advertises 2 GPUs." in site().output
    assert "GPUFleetCordoned" not in jobs.machine_ad(node)
