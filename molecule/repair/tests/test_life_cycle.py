"""A node with 3 GPUs, of which the first runs one job throughout. One story, in order."""

import json
import tarfile

import pytest

from lab import jobs, policies, wait_for

NODE = "mended"
ASKS_FOR_RESET, ASKS_FOR_REBOOT = ({"readings": {"recovery_action": action}} for action in (1, 2))
BURNING = "systemctl is-active --quiet 'gpufleet-burn-in-*'"


@pytest.fixture(scope="module")
def node(lab):
    yield lab.node(NODE)
    lab.node(NODE).stop_health_check()


@pytest.fixture(scope="module")
def play(lab):
    def run(playbook, *, fails=False, watch=None, check=False, **variables):
        variables = {"gpufleet_wait": 0, **variables}
        done = lab.playbook(playbook, hosts=NODE, extra_vars=variables, watch=watch, check=check)
        assert watch or (done.rc != 0) == fails, done.output
        return done

    return run


@pytest.fixture(scope="module")
def gpus(node, play):
    play("site")
    return jobs.hardware_gpus(node)


@pytest.fixture(scope="module")
def neighbour(lab, node, gpus):
    yield jobs.HeldJob.start(node, "neighbour", on(gpus[0]))
    lab.remove_all_jobs(NODE)


def on(gpu):
    return f'request_gpus = 1\nrequire_gpus = DeviceUuid == "{gpu[4:]}"'


def set_cards(node, second=(), third=()):
    node.set_hardware({"gpus": [{"model": "a100", **dict(own)} for own in ((), second, third)]})


def outages(node):
    ad = jobs.machine_ad(node)
    return dict(zip(ad.get("GPUFleetOfflineGPUs", ()), ad.get("GPUFleetOfflineCodes", ())))


def history(node, gpu):
    lives = json.loads(node.read("/var/lib/gpufleet/gpu-history.json"))["cards"]
    return next([event["kind"] for event in life["events"]] for life in lives.values() if life["uuid"] == gpu)


def test_a_card_that_asks_for_a_reset_is_reset_proven_and_returned_beside_a_job(lab, node, gpus, play, neighbour):
    started = jobs.startd_started(node)
    set_cards(node, ASKS_FOR_RESET)
    wait_for(lambda: outages(node) == {gpus[1]: "gpu_reset_required"}, "the card to be out")
    wait_for(lambda: all(slot.get("OfflineGPUs") for slot in lab.slots(NODE) if "GPUs" in slot), "the collector")
    assert policies.was_turned_away(policies.submit(node, on(gpus[1])))
    assert "- reset and test GPU 0000:1b:00.0" in play("gpu_repair", check=True).output

    def in_the_burn_in(line):
        return "Check, repair and test" in line and wait_for(lambda: node.run(BURNING, check=False).rc == 0, "it")

    assert not play("gpu_repair", gpufleet_burn_in=8, watch=in_the_burn_in).recap
    assert outages(node) == {gpus[1]: "gpu_unproven"} or history(node, gpus[1])[-1] == "returned"
    wait_for(lambda: not outages(node), "the card to return")
    assert history(node, gpus[1])[-5:] == ["fault", "repair", "test passed", "test passed", "returned"]
    assert json.loads(jobs.submit_gpu_report(node, description=on(gpus[1])).output())["cuda"] == [gpus[1]]
    assert (jobs.startd_started(node), neighbour.is_alive()) == (started, True)
    wait_for(lambda: node.run("pgrep -x condor_gpu_util", check=False).rc == 0, "HTCondor's monitor to be back")


def test_a_card_that_computes_wrongly_never_returns_and_its_evidence_names_it(node, gpus, play, neighbour, tmp_path):
    set_cards(node, third={"compute_fault": "wrong_result"})
    play("selftest", fails=True)
    assert outages(node) == {gpus[2]: "selftest_wrong_result"}
    assert "fails the self-test, and stays out" in play("gpu_online", fails=True, gpufleet_gpu=gpus[2]).output
    assert "[gpu_needs_replacement]" in play("site", gpufleet_repair=True).output
    assert (outages(node), history(node, gpus[2]).count("repair")) == ({gpus[2]: "gpu_needs_replacement"}, 2)
    assert "returned" not in history(node, gpus[2])

    serial = json.loads(node.read("/var/lib/gpufleet/gpus.json"))["cards"][2]["serial"]
    set_cards(node, third={"fault": "off_bus"})
    report = "#!/bin/sh\necho 'password=hunter2 GPU dump' | gzip >$3.gz\n"
    node.write("/usr/local/bin/nvidia-bug-report.sh", report)
    node.run("chmod +x /usr/local/bin/nvidia-bug-report.sh")
    assert play("gpu_evidence", gpufleet_gpu=serial, gpufleet_report_dir=str(tmp_path)).recap[NODE].changed == 0
    [path] = tmp_path.glob(f"gpu-{serial}-*.tar.gz")
    with tarfile.open(path) as archive:
        files = {entry.name.partition("/")[2]: archive.extractfile(entry).read().decode() for entry in archive}
    assert f"Serial number: {serial}\n" in files["summary.txt"]
    assert "selftest_wrong_result" in files["history.json"]
    assert files["nvidia-bug-report.log"] == "password=[removed] GPU dump\n"
    assert neighbour.is_alive()


@pytest.mark.extended
def test_a_new_card_is_burnt_in_and_faulty_memory_keeps_it_out(node, gpus, play, neighbour):
    play("site", gpufleet_burn_in=2)
    new = "GPU-11111111-2222-3333-4444-555555555555"
    set_cards(node, third={"uuid": new, "compute_fault": "bad_memory"})
    wait_for(lambda: outages(node) == {new: "burn_in_failed"}, "the burn-in to fail")
    assert history(node, new)[:3] == ["seen", "test passed", "test failed"]
    play("gpu_offline", gpufleet_gpu=new, gpufleet_reason="mine")
    play("gpu_repair", gpufleet_burn_in=2)
    assert history(node, new)[-1] == "taken out"


@pytest.mark.extended
def test_the_sites_own_checks_fail_a_card_or_the_node(node, gpus, play, neighbour):
    said = 'bad "$(HOSTNAME)" \\'
    of_card = {"name": "diag", "scope": "gpu", "command": "! cat /run/fails-$GPUFLEET_GPU_UUID"}
    of_node = {"name": "mount", "timeout": 2, "command": "! test -e /run/hangs || sleep 60"}
    refused = play("site", fails=True, startd_gpu_health_checks=[{"name": "typo", "command": "dcgmy diag"}])
    assert "was tried and is not installed" in refused.output
    play("site", startd_gpu_health_checks=[{**of_card, "command": f"{of_card['command']} 2>/dev/null"}, of_node])

    node.write(f"/run/fails-{gpus[1]}", said)
    wait_for(lambda: outages(node).get(gpus[1]) == "site_check_failed", "the card to be out")
    assert any(said in str(reason) for reason in jobs.machine_ad(node)["GPUFleetOfflineReasons"])
    node.run(f"rm /run/fails-{gpus[1]}; touch /run/hangs")
    wait_for(lambda: "did not finish in 2 seconds" in jobs.machine_ad(node)["GPUFleetHealthProblem"], "the gate")
    node.run("rm /run/hangs")
    wait_for(lambda: jobs.machine_ad(node)["GPUFleetHealth"] == "ok" and gpus[1] not in outages(node), "the return")


@pytest.mark.extended
def test_a_process_outside_any_job_is_named(node, gpus, play, neighbour):
    node.run("systemd-run --unit=stray --uid=nobody sleep 600; sleep 11")
    pid = int(node.run("systemctl show -P MainPID stray").stdout)
    node.set_hardware({"gpus": [{"model": "a100", "readings": {"process": one}} for one in (neighbour.pid, pid)]})
    output = play("site").output
    assert f"GPU 0000:1b:00.0 is offered to jobs, but is in use by sleep (process {pid} of nobody)" in output
    assert f"process {neighbour.pid} " not in output


@pytest.mark.extended
def test_a_reboot_takes_the_nodes_turn_and_waits_for_its_job(node, gpus, play, neighbour):
    node.set_hardware({"gpus": [{"model": "a100"}, {"model": "a100", **ASKS_FOR_REBOOT}]})
    node.run("echo '{}' >/run/gpu-emulator/settings.json; python3 -B /opt/lab/kernel_tools.py refresh")
    wait_for(lambda: outages(node).get(gpus[1]) == "gpu_reboot_required", "the card to be out")
    assert "reboot for GPU 0000:1b:00.0 (set gpufleet_allow_reboot)" in play("gpu_repair").output
    assert f"Waiting for job {neighbour.job.id}" in play("gpu_repair", gpufleet_allow_reboot=True).output
    neighbour.finish()

    # The description outlives a reboot, which a real card's request does not.
    node.set_hardware({"gpus": [{"model": "a100", "count": 2}]})
    run = play("gpu_repair", gpufleet_allow_reboot=True, gpufleet_wait=120, gpufleet_burn_in=2)
    assert "Reboot the node" in run.output
    wait_for(lambda: gpus[1] not in outages(node), "the card to return")
    assert json.loads(jobs.submit_gpu_report(node, description=on(gpus[1])).output())["cuda"] == [gpus[1]]


def test_the_job_on_the_first_card_was_started_once(neighbour):
    neighbour.finish()
