"""The health check on emulated GPUs. No startd runs here; the health scenario has one."""

import json
import re
import time

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._health.health_verdict import OK, Verdict, as_of

# The node's files go to a folder of the test. The tools of HTCondor find no startd in the machine's PID namespace.
CHECK = """
import dataclasses, json, pathlib, sys
from ansible_collections.gpufleet.htcondor.plugins.module_utils._health import gpu_record, health_check
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system import paths
folder = pathlib.Path({folder!r})
paths.STATE_DIR = paths.CONFIG_DIR = folder
for name in "STATE LOCK GPUS GPU_HISTORY GPU_CARE HEALTH HOOK CONFIG_COPIES UNLOADED BULLETINS GPU_USAGE".split():
    setattr(paths, name, folder / getattr(paths, name).name)
{before}
verdict, news = health_check.check(4)
outages = [card.outage() and card.outage().code for card in gpu_record.load()]
print(json.dumps(dict(state=verdict.state, code=verdict.problem and verdict.problem.code, outages=outages, news=news)))
"""
NO_STARTD = "health_check.offline.read_config = lambda: None\n"
HEALTHY = ("ok", None, [None, None])


@pytest.fixture
def folder(machine):
    (machine.root / "node").mkdir(parents=True)
    return machine.root / "node"


@pytest.fixture
def check(machine, folder):
    """The node has seen two healthy GPUs once."""

    def run(before=""):
        run.last = machine.python(CHECK.format(folder=str(folder), before=NO_STARTD + before))
        return run.last["state"], run.last["code"], run.last["outages"]

    machine.describe("a100", "a100")
    assert run() == HEALTHY
    return run


def log_xid(machine, code, seconds_ago=0):
    microseconds = int((time.monotonic() - seconds_ago) * 1e6)
    (machine.root / "dev/kmsg").write_text(f"4,1,{microseconds},-;NVRM: Xid (PCI:0000:1b:00): {code}, pid=7\n")


def known_for(folder, seconds):
    stored = json.loads((folder / "gpus.json").read_text())
    for card in stored["cards"]:
        card["cleared_at"] -= seconds
    (folder / "gpus.json").write_text(json.dumps(stored))


@pytest.mark.parametrize(
    ("gpu", "code"),
    [
        ({"fault": "lost"}, "gpu_lost"),
        ({"fault": "off_bus"}, "gpu_missing"),
        ({"readings": {"remapped_failed": 1}}, "row_remap_failed"),
        ({"readings": {"recovery_action": 2}}, "gpu_reboot_required"),
    ],
)
def test_a_hardware_fault_takes_out_that_gpu_for_good(machine, folder, check, gpu, code):
    second = machine.survey()["devices"][1]
    machine.describe("a100", gpu)
    assert check() == ("ok", None, [None, code])
    assert second["uuid"] in check.last["news"][0]
    assert second["serial"] in check.last["news"][0]
    assert re.search(r"GPUs\) (.*)", (folder / "offline.conf").read_text())[1] == second["uuid"]

    machine.describe("a100", "a100")
    assert (check(), check.last["news"]) == (("ok", None, [None, code]), [])


@pytest.mark.parametrize(
    ("gpu", "code"), [({"fault": "crash"}, "probe_crashed"), ({"bound_to": "vfio-pci"}, "gpu_foreign_driver")]
)
def test_a_gpu_that_only_cannot_be_asked_is_out_while_that_lasts(machine, folder, check, gpu, code):
    machine.describe("a100", gpu)
    assert check() == ("ok", None, [None, code])
    machine.describe("a100", "a100")
    assert check() == HEALTHY
    assert "OFFLINE" not in (folder / "offline.conf").read_text()


def test_a_fault_that_is_gone_at_the_second_look_does_not_count(machine, check):
    saved = machine.root.with_name("saved")
    machine.run("cp", "-a", machine.root / "run/gpu-emulator/state", saved)
    machine.describe("a100", {"fault": "lost"})
    state = machine.root / "run/gpu-emulator/state"
    mend = f"import shutil, types\nsleep = lambda _seconds: shutil.copy('{saved}', '{state}')\n"
    assert (
        check(mend + "health_check.time = types.SimpleNamespace(time=health_check.time.time, sleep=sleep)") == HEALTHY
    )


@pytest.mark.parametrize(
    ("description", "code"),
    [
        ({"driver": None}, "driver_not_loaded"),
        ({"driver": {"library": "550.90.07"}}, "driver_mismatch"),
        ({"faults": [{"kind": "crash", "library": "nvml"}]}, "probe_crashed"),
        ({"faults": [{"kind": "hang", "library": "nvml"}]}, "probe_timeout"),
        ({"faults": [{"kind": "error", "library": "cuda", "code": 802}]}, "cuda_init_failed"),
    ],
)
def test_a_failed_driver_closes_the_node_and_blames_no_card(machine, check, description, code):
    machine.describe("a100", "a100", **description)
    assert check() == ("failed", code, [None, None])
    machine.describe("a100", "a100")
    assert check() == HEALTHY


def test_cuda_failing_beside_a_card_with_bad_memory_closes_the_node(machine, check):
    bad_memory = {"model": "t4", "readings": {"ecc_uncorrected": 2}}
    machine.describe("a100", bad_memory, faults=[{"kind": "error", "library": "cuda", "code": 802}])
    assert check() == ("failed", "cuda_init_failed", [None, "ecc_uncorrectable"])


def test_cards_that_all_crash_the_probe_are_the_drivers_fault(machine, check):
    machine.describe({"fault": "crash"}, {"fault": "crash"})
    assert check() == ("failed", "probe_crashed", [None, None])


def test_cuda_failing_beside_a_lost_card_does_not_stop_its_neighbour(machine, check):
    machine.describe("a100", {"fault": "lost"}, faults=[{"kind": "error", "library": "cuda", "code": 999}])
    assert check() == ("ok", None, [None, "gpu_lost"])


@pytest.mark.parametrize(
    ("code", "seconds_ago", "outage"),
    [(79, 0, "gpu_fatal_xid"), (48, 0, "gpu_fatal_xid"), (79, 30, None), *((own, 0, None) for own in (13, 31, 45, 94))],
)
def test_only_a_new_xid_of_the_hardware_counts(machine, folder, check, code, seconds_ago, outage):
    known_for(folder, 10)
    log_xid(machine, code, seconds_ago + (time.time() - json.loads((folder / "health.json").read_text())["checked_at"]))
    assert check() == ("ok", None, [None, outage])


def test_during_maintenance_no_gpu_is_touched_and_nothing_is_held_against_one(machine, folder, check):
    known_for(folder, 100)
    (folder / "state.json").write_text(json.dumps({"version": 99, "closure": {"work_begun": True}}))
    machine.describe("a100", {"fault": "off_bus"})
    log_xid(machine, 119, seconds_ago=5)
    assert check("health_check.survey = None") == ("paused", None, [None, None])

    (folder / "state.json").write_text(json.dumps({"version": 99, "closure": None}))
    machine.describe("a100", "a100")
    assert check() == HEALTHY


def test_while_work_holds_the_lock_the_metrics_say_so(folder, check):
    asked = "health_check.care_settings.save(health_check.care_settings.CareSettings(metrics_dir=str(folder)))\n"
    begun = "health_check._work_has_begun = lambda: True\n"
    # The check ends where it would begin to wait.
    waits = "health_check.state.locked = lambda: sys.exit(print(json.dumps(dict(state=None, code=None, outages=None))))"
    check(asked + begun + waits)
    assert 'gpufleet_health_state{state="paused"} 1' in (folder / "gpufleet.prom").read_text().splitlines()


def test_a_record_that_cannot_be_read_closes_the_node(machine, folder, check):
    (folder / "gpus.json").write_text("{")
    script = CHECK.format(folder=str(folder), before="").replace("gpu_record.load()", "[]")
    assert machine.python(script)["code"] == "state_damaged"


def test_a_verdict_counts_for_two_periods_and_never_from_the_future(folder, check):
    stored = json.loads((folder / "health.json").read_text())
    assert stored["valid_until"] - stored["checked_at"] == 8
    verdict = Verdict(OK, 1000, 1120)
    assert [as_of(verdict, now).state for now in (900, 1000, 1120, 1121)] == ["stale", "ok", "ok", "stale"]
    assert (
        as_of(None, 1000).ad()["GPUFleetHealthValidUntil"] == as_of(verdict, 900).ad()["GPUFleetHealthValidUntil"] == 0
    )
