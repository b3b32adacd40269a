"""The selftest playbook, and the self-test as the gate of maintenance."""

import json
import re

import pytest

from lab import jobs

RECORD = "/var/lib/gpufleet/selftest.json"
CDI_SPEC = "/run/cdi/gpufleet.json"
LEFTOVERS = "docker images -q gpufleet-selftest; docker ps -aq; find /usr/local/lib/gpufleet -name 'selftest-root'"


@pytest.fixture
def node(lab):
    node = lab.node("gpu1")
    yield node
    lab.remove_all_jobs("gpu1")
    set_faults(node, {})
    for gpu in jobs.machine_ad(node).get("GPUFleetOfflineGPUs", ()):
        lab.playbook("gpu_online", hosts="gpu1", extra_vars={"gpufleet_gpu": gpu})
        lab.playbook("site", hosts="gpu1")
    node.run(f"rm -f {RECORD}")


def set_faults(node, faults):
    gpus = [{"model": "a100", "compute_fault": faults.get(index)} for index in range(4)]
    node.set_hardware({"gpus": gpus, "shuffle_minors": True})


def table(run, host):
    printed = run.output.partition("Show each GPU")[2].partition(f"[{host}]")[2]
    printed = re.split(r"\n(?:ok|fatal): ", printed)[0]
    return {gpu: re.split(r"  +", cells) for gpu, cells in re.findall(r'"((?:GPU|MIG)-[\w-]+)  +([^"]+)"', printed)}


def test_gpus_and_slices_pass_in_every_runtime_and_nothing_is_left_behind(lab, node):
    node.run(f"rm -f {RECORD}")
    assert "would be tested" in lab.playbook("selftest", hosts="gpu1", check=True).output
    assert not node.exists(RECORD)

    run = lab.playbook("selftest", hosts="gpu1,fresh")
    assert run.rc == 0, run.output
    assert table(run, "gpu1") == {gpu: ["passed"] * 3 for gpu in jobs.hardware_gpus(node)}
    assert [(gpu[:3], cells) for gpu, cells in table(run, "fresh").items()] == [
        (kind, ["passed"] * 3) for kind in ("GPU", "MIG", "MIG")
    ]
    assert node.run(LEFTOVERS).stdout == ""


@pytest.mark.extended
def test_failures_name_their_cause_and_a_busy_gpu_keeps_its_result(lab, node, tmp_path):
    assert lab.playbook("selftest", hosts="gpu1", extra_vars={"selftest_runtimes": "bare"}).rc == 0
    held = jobs.HeldJob.start(node, "busy")
    gpus = jobs.hardware_gpus(node)
    busy = gpus.index(held.job.ad()["AssignedGPUs"])
    wrong, *sound = (index for index in range(4) if index != busy)
    set_faults(node, {busy: "crash", wrong: "wrong_result"})
    spec = node.read(CDI_SPEC)
    without_libraries = json.loads(spec)
    without_libraries["containerEdits"]["mounts"] = []
    node.write(CDI_SPEC, json.dumps(without_libraries))
    nvliblist = node.run("realpath $(apptainer buildcfg | sed -n 's/^APPTAINER_CONFDIR=//p')/nvliblist.conf").stdout
    node.run(f"sed -i.kept /libcuda/d {nvliblist}")
    try:
        run = lab.playbook("selftest", hosts="gpu1")
    finally:
        node.write(CDI_SPEC, spec)
        node.run(f"mv {nvliblist.strip()}.kept {nvliblist}")

    assert run.recap["gpu1"].failed == 1
    assert table(run, "gpu1") == {
        gpus[busy]: ["passed earlier", "skipped", "skipped"],
        gpus[wrong]: ["FAILED", "skipped", "skipped"],
        **{gpus[index]: ["passed", "FAILED", "FAILED"] for index in sound},
    }
    assert f"[selftest_wrong_result] {gpus[wrong]}, bare" in run.output
    assert re.search(r"\[cuda_library_missing\] \S+ apptainer: .*nvliblist.conf", run.output)
    assert re.search(r"\[cuda_library_missing\] \S+ docker: .*CDI spec", run.output)
    held.finish()

    lab.playbook("audit", hosts="gpu1", extra_vars={"gpufleet_report_dir": str(tmp_path)})
    assert "selftest_wrong_result" in (tmp_path / "audit.json").read_text()


@pytest.mark.extended
def test_a_fault_that_a_change_brings_keeps_the_node_closed_and_an_older_one_does_not(lab, node):
    def site(**variables):
        return lab.playbook("site", hosts="gpu1", extra_vars={"gpufleet_wait": 0, **variables})

    old, new = jobs.hardware_gpus(node)[:2]
    set_faults(node, {0: "wrong_result"})
    held = jobs.HeldJob.start(node, "cpu", "request_gpus = 0")
    assert "the node stays closed" in site(maintenance_restart=True).output
    set_faults(node, {0: "wrong_result", 1: "launch_failed"})
    held.finish()

    for run in (site(gpufleet_wait=60), site()):
        assert run.recap["gpu1"].failed == 1
        assert "[node_closed]" in run.output
    reason = jobs.machine_ad(node)["GPUFleetCordonReason"]
    assert reason.startswith(f"failed: {new}, bare: cuCtxSynchronize returned 719")
    assert old not in reason

    set_faults(node, {0: "wrong_result"})
    run = site()
    assert run.rc == 0, run.output
    assert f"Warning: [gpu_unhealthy] {old}" in run.output.partition("Say how the node is left")[2]
    assert "GPUFleetCordoned" not in jobs.machine_ad(node)
