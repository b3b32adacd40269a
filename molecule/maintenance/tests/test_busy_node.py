"""No job is lost, whatever changes."""

import concurrent.futures
import threading
from pathlib import Path

import pytest

from lab import jobs, wait_for
from lab.jobs import HeldJob, startd_started
from lab.pool import JobState

NODE = "busy"

# Each line would defeat a plain START = false, or turn it into an eviction.
HOSTILE_POLICY = """\
START = true
STARTD.START = Cpus >= 0
SLOT_TYPE_1_START @=end
  Memory >= 0 // the site's comment
@end
PREEMPT = !($(START))
WANT_SUSPEND = false
POLLING_INTERVAL = 1
"""


def is_closed(node):
    return jobs.machine_ad(node).get("GPUFleetCordoned", False)


def test_jobs_keep_their_processes_across_a_change_that_needs_a_restart(lab, site, node):
    node.write("/etc/condor/condor_config.local", HOSTILE_POLICY)
    held = [HeldJob.start(node, "plain"), HeldJob.start(node, "nice", "nice_user = true")]
    before = startd_started(node)
    site.declare_a_restart()

    preview = site(check=True)
    assert "Cost: restart. Jobs to wait for: 2." in preview.output
    assert "--timeout 121" in preview.output
    assert not is_closed(node)

    first = site(wait=3)
    assert "Still owed" in first.output
    assert all(f"job {one.job.id} of" in first.output for one in held)
    assert "--timeout 121" not in node.read("/etc/condor/gpufleet/startd.conf")

    queued = jobs.submit_gpu_report(node)
    assert site(wait=8).recap[NODE].changed == 0
    assert queued.state() == JobState.IDLE
    assert all(one.is_alive() for one in held)
    assert (startd_started(node), is_closed(node)) == (before, True)

    # One job ends between runs, the other while the run waits.
    held[0].finish()
    master = node.run("systemctl show -P MainPID condor").stdout
    threading.Timer(8, held[1].release).start()
    assert "Done. The startd advertises 2 GPUs." in site(wait=120).output
    held[1].finish()
    assert queued.wait()["JobCurrentStartDate"] >= startd_started(node) > before
    assert node.run("systemctl show -P MainPID condor").stdout == master
    assert node.read("/etc/condor/condor_config.local") == HOSTILE_POLICY
    assert site().recap[NODE].changed == 0


def test_an_attribute_or_a_comment_restarts_nothing(site, node):
    held, before = HeldJob.start(node, "attribute"), startd_started(node)
    assert "[attribute_differs]" in site(fails=True, startd_gpu_attributes={"TotalSlots": 99}).output
    site.declared["startd_gpu_attributes"] = {"Rack": "r12"}
    assert "Cost: reconfig. Jobs to wait for: 0." in site().output
    assert jobs.machine_ad(node)["Rack"] == "r12"

    node.run("echo '# a note' | tee -a /etc/condor/gpufleet/startd.conf /etc/condor/condor_config.local")
    run = site()
    assert "Cost: none." in run.output
    assert run.recap[NODE].changed == 1
    assert startd_started(node) == before
    held.finish()


def test_withdrawing_a_change_reopens_the_node_but_another_role_does_not(lab, site, node):
    held, before = HeldJob.start(node, "withdrawn"), startd_started(node)
    assert "[collector_unreachable]" in site(fails=True, htcondor_central_manager="cm:9999").output
    assert not is_closed(node)

    site(startd_gpu_enabled=False, htcondor_central_manager="cm", htcondor_pool_password=lab.pool_password)
    assert is_closed(node)
    assert not node.exists("/etc/condor/gpufleet/pool.conf")

    alone = lab.playbook(Path(__file__).with_name("role.yml"), extra_vars={"role": "htcondor", "gpufleet_hosts": NODE})
    assert "an earlier change to startd.conf" in alone.output
    assert is_closed(node)

    site()
    assert (startd_started(node), is_closed(node)) == (before, False)
    held.finish()


def test_a_requested_restart_is_remembered_and_the_cordon_survives_a_reboot(lab, site, node):
    held = HeldJob.start(node, "requested")
    variables = {"role": "maintenance", "maintenance_restart": "true", "gpufleet_wait": "0", "gpufleet_hosts": NODE}
    assert lab.playbook(Path(__file__).with_name("role.yml"), extra_vars=variables).rc == 0
    held.finish()
    node.reboot()
    assert is_closed(node)
    assert "restart as requested" in site().output
    assert not is_closed(node)


def test_a_drain_of_someone_else_is_not_cancelled(site, node):
    address = '"$(head -1 /var/log/condor/.startd_address)"'
    node.run(f"condor_drain -reason 'new fans' {address}")
    wait_for(lambda: jobs.machine_ad(node).get("Draining"), "the drain")
    site.declare_a_restart()
    assert "someone else's drain (new fans" in site().output
    assert jobs.machine_ad(node)["Draining"]

    node.run(f"condor_drain -cancel {address}")
    assert "Done." in site(wait=30).output


def test_a_peaceful_stop_is_waited_for_and_not_undone(site, node):
    held = HeldJob.start(node, "peaceful")
    node.run("condor_off -peaceful -startd")
    wait_for(lambda: jobs.machine_ad(node)["Requirements"] is False, "the stop to begin")
    site.declare_a_restart()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        run = pool.submit(site, wait=120)
        wait_for(lambda: is_closed(node) or run.done(), "the cordon")
        held.finish()
    assert "someone else's drain (the startd stops when its jobs have ended" in run.result().output
    assert "Someone has stopped the startd." in run.result().output
    assert not node.run("pgrep -x condor_startd", check=False).stdout

    node.run("condor_on -startd")
    assert is_closed(node)
    assert "Done. The startd advertises 2 GPUs." in site(wait=30).output


@pytest.mark.extended
def test_a_job_that_is_slow_to_leave_is_waited_for(lab, site, node):
    script = "#!/bin/sh\ntrap '' TERM\ntouch deaf\nuntil [ -e /run/release-slow ]; do sleep 0.3; done\n"
    node.run("rm -f /run/release-slow")
    job = lab.submit(f"{jobs.on(node)}request_gpus = 1", script=script)
    wait_for(lambda: node.run("find /var/lib/condor/execute -name deaf").stdout, "the job to ignore signals")
    node.run("condor_vacate")
    wait_for(lambda: jobs.machine_ad(node)["ChildState"] == ["Preempting"], "the slot to preempt")
    site.declare_a_restart()
    assert f"Waiting for job {job.id} of" in site().output
    node.run("touch /run/release-slow")
    assert "Done." in site(wait=60).output


@pytest.mark.extended
def test_a_data_slot_is_no_job(lab, site, node):
    if min(node.htcondor, lab.cm.htcondor) < (25, 11):
        pytest.skip("This release has no data slots.")
    node.write("/etc/condor/config.d/50-patient", "MAXJOBRETIREMENTTIME = 86400\n")
    node.run("condor_reconfig")
    description = f"{jobs.on(node)}transfer_common_input = common"
    assert lab.submit(description, script="#!/bin/sh\ncat common\n", files={"common": "x"}).output() == "x"
    wait_for(lambda: [slot.get("IsDataSlot") for slot in lab.slots(NODE)].count(None) == 1, "the job's slot to go")
    assert any(slot.get("IsDataSlot") and slot["State"] == "Claimed" for slot in lab.slots(NODE))
    site.declare_a_restart()
    output = site().output
    node.run("rm /etc/condor/config.d/50-patient; condor_reconfig")
    assert "Jobs to wait for: 0." in output
    assert "Done. The startd advertises 2 GPUs." in output


def test_a_broken_site_file_stops_the_run_before_a_reconfig_could_kill_the_job(site, node):
    held = HeldJob.start(node, "broken")
    for text, code in (("no such syntax\n", "config_invalid"), ("WANT_VACATE = (true &&\n", "policy_invalid")):
        node.write("/etc/condor/config.d/50-edited", f"# half done\n{text}")
        run = site(fails=True, startd_gpu_attributes={"Rack": "r13"})
        assert f"[{code}]" in run.output
        assert "/etc/condor/config.d/50-edited" in run.output
        assert run.recap[NODE].changed == 0
    node.run("rm /etc/condor/config.d/50-edited")
    held.finish()
