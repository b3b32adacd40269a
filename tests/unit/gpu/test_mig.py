"""MIG changes through the real pynvml, on the emulator."""

import json
import os
import sys

import pytest

SEVEN = {"1g.5gb": 7}
# Created in this order at the first free place, the last would not fit.
MIXED = {"3g.20gb": 1, "2g.10gb": 1, "1g.5gb": 2}
FIRST, SECOND = "0000:1a:00.0", "0000:1b:00.0"
OLD_DRIVER = {"loaded": "535.230.02"}

ENTER = """
for folder in /var/lib /etc/systemd/system /run; do mount --bind "$0/disk$folder" $folder; done
mount --bind "$0/boot_id" /proc/sys/kernel/random/boot_id
exec "$@"
"""
SYSTEMCTL = """#!/bin/sh
for unit; do :; done
case $1 in
    is-active) test -e /run/$unit ;;
    start) touch /run/$unit; echo "$*" >> /run/calls ;;
    stop) rm -f /run/$unit; echo "$*" >> /run/calls ;;
esac
"""
CALL = """
import dataclasses, json
from ansible_collections.gpufleet.htcondor.plugins.module_utils._mig import mig
from ansible_collections.gpufleet.htcondor.plugins.module_utils._programs import gpufleet_mig
try:
    print(json.dumps({call}))
except mig.Failure as failure:
    codes = [problem.code for problem in failure.problems]
    print(json.dumps(dict(failed=codes, msg=str(failure), kind=type(failure).__name__)))
"""
SPLIT = """
import ctypes, pynvml as n
n.nvmlInit()
gpu = n.nvmlDeviceGetHandleByIndex(0)
n.nvmlDeviceSetMigMode(gpu, 1)
place = lambda start, size: ctypes.byref(n.c_nvmlGpuInstancePlacement_t(start, size))
half = n.nvmlDeviceCreateGpuInstanceWithPlacement(gpu, 9, place(4, 4))
n.nvmlGpuInstanceCreateComputeInstance(half, 1), n.nvmlGpuInstanceCreateComputeInstance(half, 0)
n.nvmlDeviceCreateGpuInstanceWithPlacement(gpu, 19, place(2, 1))
print("null")
"""


class Node:
    """The machine with a disk and a service manager of its own."""

    def __init__(self, machine):
        self.machine, self.disk = machine, machine.root / "disk"
        for folder in ("var/lib", "etc/systemd/system", "run/systemd/system"):
            (self.disk / folder).mkdir(parents=True)
        (machine.root / "boot_id").write_text("first")
        (machine.build / "systemctl").write_text(SYSTEMCTL)
        (machine.build / "systemctl").chmod(0o755)
        self.unit = self.disk / "etc/systemd/system/gpufleet-mig.service"

    def describe(self, *gpus, **description):
        self.gpus, self.description = gpus, description
        self.machine.describe(*gpus, **description)

    def call(self, call):
        path = f"{os.environ['ANSIBLE_COLLECTIONS_PATH']}:{self.machine.pynvml.parent}"
        command = "sh", "-ec", ENTER, self.machine.root, sys.executable, "-S", "-c", CALL.format(call=call)
        done = self.machine.run(*command, env={"PYTHONPATH": path})
        self.said = done.stderr
        return json.loads(done.stdout)

    def apply(self, layout, check=False, **options):
        return self.call(f"mig.converge(mig.Request({layout!r}, **{options!r}), {check})")

    def layouts(self):
        return [gpu["layout"] if gpu["enabled"] else "off" for gpu in self.apply({}, check=True)["gpus"]]

    def ids(self):
        return self.machine.survey()["usable_ids"]

    def reboot(self):
        """Returns the exit status of the boot program."""
        self.machine.describe(*self.gpus, driver=None)
        self.machine.describe(*self.gpus, **self.description)
        boot_id = self.machine.root / "boot_id"
        boot_id.write_text(boot_id.read_text() + "+")
        return self.call("gpufleet_mig.main([])")


@pytest.fixture
def node(machine):
    return Node(machine)


def codes(result):
    return [problem["code"] for problem in result["problems"] if problem["code"] != "mig_not_persistent"]


def test_check_apply_check_apply_and_off(node):
    node.describe("a100", "t4")
    preview = node.apply({"all": MIXED}, check=True)
    assert preview["changed"]
    assert [(one["before"], one["after"]) for one in preview["diff"]] == [
        ("MIG: off\n", "MIG: 1 x 3g.20gb + 1 x 2g.10gb + 2 x 1g.5gb\n")
    ]
    assert (node.layouts(), list((node.disk / "var/lib").iterdir())) == (["off"], [])

    assert node.apply({"all": MIXED})["gpus"][0]["layout"] == MIXED
    assert len(node.ids()) == 5
    assert not node.apply({"all": MIXED}, check=True)["changed"]
    assert not node.apply({"all": MIXED})["changed"]
    assert (node.disk / "run/calls").read_text() == "start gpufleet-mig.service\n"

    assert node.apply({"all": False})["changed"]
    assert node.layouts() == ["off"]
    assert [path for folder in ("var", "etc") for path in (node.disk / folder).rglob("*mig*")] == []


def test_a_gpu_that_is_right_or_undeclared_is_untouched_even_while_busy(node):
    busy = {"mig": {"instances": ["1g.5gb", "3g.20gb"]}, "readings": {"process": 4242}}
    node.describe(busy, busy, "a100")
    before = node.ids()[:4]
    assert node.apply({0: {"3g.20gb": 1, "1g.5gb": 1}, 2: {"7g.40gb": 1}})["changed"]
    assert node.ids()[:4] == before

    refused = node.apply({"all": {"3g.20gb": 2}})
    assert refused["failed"] == ["mig_gpu_busy"] * 2
    assert "process 4242" in refused["msg"]
    assert node.layouts()[2] == {"7g.40gb": 1}


@pytest.mark.parametrize("model", ["a100", "h100"])
def test_a_boot_brings_back_the_same_slices(node, model):
    node.describe(model)
    node.apply({"all": {"a100": {"3g.20gb": 1, "1g.5gb+me": 1}, "h100": {"1g.20gb": 2}}[model]})
    before = node.ids()
    assert node.reboot() == 0
    assert node.ids() == before


def test_slices_made_by_hand_are_adopted_where_they_lie(node):
    node.describe({"mig": {"instances": ["1g.5gb", "3g.20gb"]}}, "a100")
    before = node.ids()
    result = node.apply({0: {"3g.20gb": 1, "1g.5gb": 1}, 1: SEVEN}, repartition=False)
    assert (result["changed"], result["plan"]["to_change"]) == (True, [SECOND])
    node.describe({"mig": {}}, "a100")
    assert node.reboot() == 0
    assert node.ids() == before


def test_one_broken_gpu_does_not_cost_the_others_their_slices_at_boot(node):
    node.describe("a100", "a100", "a100")
    node.apply({"all": {"7g.40gb": 1}})
    node.gpus = (
        {"fault": "lost"},
        {"mig_faults": {"7g.40gb": "crash"}},
        {"uuid": f"GPU-{'a' * 8}{'-aaaa' * 4}{'a' * 8}"},
    )
    assert node.reboot() == 1
    assert ("[mig_gpu_skipped]" in node.said, "[mig_failed]" in node.said) == (True, True)
    assert node.layouts() == [{}, {"7g.40gb": 1}]


def test_the_boot_program_destroys_nothing_and_no_run_starts_it_under_a_job(node):
    node.describe("a100", "h100")
    node.apply({"A100": {"7g.40gb": 1}, "H100": {"7g.80gb": 1}})
    node.describe({"mig": {"instances": ["1g.5gb"]}}, {"model": "h100", "mig": {"enabled": False, "pending": False}})
    (node.disk / "run/gpufleet-mig.service").unlink()
    assert not node.apply({})["changed"]
    assert node.call("gpufleet_mig.main([])") == 0
    assert node.layouts() == [{"1g.5gb": 1}, {"7g.80gb": 1}]


def test_a_withdrawn_layout_stays_until_it_is_let_go(node):
    node.describe("a100")
    node.apply({"all": {"7g.40gb": 1}})
    withdrawn = node.apply({})
    assert (withdrawn["changed"], codes(withdrawn), node.unit.exists()) == (False, ["mig_undeclared"], True)
    assert node.call("dataclasses.asdict(mig.observe())")["recorded_layouts"] == {FIRST: {"7g.40gb": 1}}
    assert node.apply({FIRST: "unmanaged"})["changed"]
    assert (node.layouts(), node.unit.exists()) == ([{"7g.40gb": 1}], False)
    assert node.call("dataclasses.asdict(mig.observe())") == {
        "recorded": [],
        "recorded_layouts": {},
        "if_undeclared": [],
    }


def test_an_old_driver_is_asked_for_its_profiles_before_any_slice_is_destroyed(node):
    node.describe({"mig": {"instances": ["7g.40gb"]}, "mig_faults": {"7g.40gb": "error"}}, "h100", driver=OLD_DRIVER)
    layout = {"all": {"3g.20gb": 2}}
    assert codes(node.apply(layout, check=True)) == ["mig_unchecked"]
    assert node.apply(layout)["failed"] == ["mig_profile_unknown", "mig_restored"]
    assert node.layouts() == [{"7g.40gb": 1}, "off"]


@pytest.mark.parametrize("fault", ["error", "crash", "hang"])
def test_a_failure_half_way_restores_every_gpu(node, fault):
    node.describe({}, {"mig": {"instances": ["7g.40gb"]}, "mig_faults": {"1g.5gb": fault}})
    before = node.ids()
    result = node.apply(
        {0: {"7g.40gb": 1}, 1: {"3g.20gb": 1, "1g.5gb": 1}}, timeout=10 if fault == "hang" else 60, undoable=True
    )
    assert result["failed"] == ["mig_failed", "mig_restored"]
    assert SECOND in result["msg"]
    assert (node.ids(), node.call("mig.undo()"), node.unit.exists()) == (before, False, False)


def test_a_restoration_that_fails_says_so_and_can_be_repeated(node):
    gpu = {"mig": {"instances": ["7g.40gb"]}}
    node.describe({**gpu, "mig_faults": {"1g.5gb": "error", "7g.40gb": "error"}})
    assert node.apply({0: SEVEN}, undoable=True)["failed"] == ["mig_failed", "mig_restore_failed"]
    node.describe(gpu)
    assert (node.layouts(), node.call("mig.undo()"), node.layouts()) == ([{}], True, [{"7g.40gb": 1}])


def test_undo_goes_back_to_the_last_confirmed_layout_with_its_compute_instances(node):
    node.describe("a100")
    node.machine.python(SPLIT)
    by_hand, ids = [{"1g.5gb (no compute instance)": 1, "3g.20gb (2c+1c)": 1}], sorted(node.ids())
    assert node.layouts() == by_hand
    node.apply({0: {"3g.20gb": 1}}, undoable=True)
    node.apply({0: False}, undoable=True)
    assert (node.call("mig.undo()"), node.layouts(), sorted(node.ids())) == (True, by_hand, ids)

    node.apply({0: {"7g.40gb": 1}}, undoable=True)
    assert (node.call("[mig.confirm(), mig.undo()]"), node.layouts()) == ([None, False], [{"7g.40gb": 1}])


def test_a_pending_mode_gets_its_reset_while_the_monitors_are_stopped(node):
    node.describe({"held_until": "reset"})
    (node.disk / "run/nvidia-dcgm").touch()
    assert node.apply({0: {"7g.40gb": 1}})["plan"]["to_change"] == []
    assert (node.disk / "run/calls").read_text().startswith("stop nvidia-dcgm\nstart --no-block nvidia-dcgm\n")


@pytest.mark.parametrize(("gpu", "foreseen"), [({"passthrough": True}, True), ({"held_until": "reboot"}, False)])
def test_a_mode_that_no_reset_changes_is_finished_by_a_reboot(node, gpu, foreseen):
    node.describe(gpu)
    layout = {0: {"3g.20gb": 2}}
    assert node.apply(layout, check=True)["plan"]["needs_reboot"] is foreseen
    result = node.apply(layout, undoable=True)
    assert (result["plan"]["awaits_reboot"], codes(result)) == (True, ["mig_needs_reboot"])
    assert not node.apply(layout)["changed"]
    assert not node.apply({0: SEVEN}, check=True)["plan"]["awaits_reboot"]

    assert (node.reboot(), node.layouts()) == (0, [{"3g.20gb": 2}])
    assert node.call("mig.undo()")["kind"] == "RebootNeeded"
    assert (node.reboot(), node.call("mig.undo()"), node.layouts()) == (0, True, ["off"])


def test_a_pending_mode_can_be_withdrawn_without_a_reboot(node):
    node.describe({"passthrough": True})
    node.apply({0: SEVEN})
    assert not node.apply({0: "off"}, check=True)["plan"]["needs_reboot"]
    node.apply({0: "off"})
    assert (node.machine.survey()["status"], node.unit.exists()) == ("ok", False)


def test_no_second_reboot_is_asked_for_where_the_first_did_not_help(node):
    node.describe({"model": "h100", "held_until": "reboot"})
    assert node.apply({0: {"7g.80gb": 1}})["plan"]["awaits_reboot"]
    assert node.reboot() == 1
    assert "neither by a reset nor by a reboot" in node.apply({0: {"7g.80gb": 1}})["msg"]


def test_what_is_missing_is_named(node):
    node.describe("a100", driver=None)
    assert node.apply({0: SEVEN})["failed"] == ["driver_not_loaded"]
    node.describe("a100", faults=[{"kind": "missing_symbol", "symbol": "nvmlDeviceGetGpuInstanceProfileInfoV"}])
    assert "needs driver 510" in node.apply({0: SEVEN})["msg"]
    node.describe("a100")
    node.machine.pynvml.unlink()
    assert node.apply({0: SEVEN})["failed"] == ["pynvml_unavailable"]


@pytest.mark.parametrize(("text", "code"), [("{", "state_damaged"), ('{"version": 2}', "state_unknown_version")])
def test_a_record_that_cannot_be_read(node, text, code):
    node.describe("a100")
    (node.disk / "var/lib/gpufleet").mkdir()
    (node.disk / "var/lib/gpufleet/mig.json").write_text(text)
    assert node.apply({0: SEVEN})["failed"] == [code]
    assert (node.call("gpufleet_mig.main([])"), code in node.said) == (1, True)
