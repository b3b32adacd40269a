"""Changes that fail, and runs that die."""

import concurrent.futures

from lab import jobs

NODE = "recovery"

# Kills the run's module on the node as soon as it has noted what to roll back to.
KILL_MID_RESTART = """
until grep -qs '"rollback": {' /var/lib/gpufleet/state.json; do sleep 0.05; done
sleep 0.2
kill -9 $(awk -v inode=":$(stat -c %i /var/lib/gpufleet/lock) " 'index($0, inode) { print $5 }' /proc/locks)
"""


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
    assert "[startd_failed]" in run.output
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
