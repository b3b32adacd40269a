"""The node's side: which updates it takes, and what it makes of a failed step and of the hooks."""

import json
import os
import subprocess
from dataclasses import replace
from unittest import mock

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._components import registry
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance import state
from ansible_collections.gpufleet.htcondor.plugins.module_utils._packages.model import Installed
from ansible_collections.gpufleet.htcondor.plugins.module_utils._packages.upgrading import Pending
from ansible_collections.gpufleet.htcondor.plugins.module_utils._patching import (
    step_processes,
    step_record,
    update_choice,
    update_record,
)
from ansible_collections.gpufleet.htcondor.plugins.module_utils._patching.step_record import Done, Steps
from ansible_collections.gpufleet.htcondor.plugins.module_utils._patching.update_record import Batch, Updates, Wish
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system import paths
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure, RebootNeeded, TasksNeeded

STEP = {"name": "firmware", "revision": "2.4", "reboot": True, "undo": None}
WITH_UNDO = {**STEP, "undo": "undo.yml"}
EARLIER = Steps({"firmware": Done("2.3", 1)})


@pytest.fixture(autouse=True)
def _own_files(tmp_path, monkeypatch):
    for name in ("STEPS", "UPDATES", "TURN"):
        monkeypatch.setattr(paths, name, tmp_path / name)
    monkeypatch.setattr(update_choice.update_guard, "our_holds", lambda: ["condor", "docker.io"])
    monkeypatch.setattr(update_choice.kernel_holds, "ours", lambda: {"linux-image-generic"})


def through(step, *stages, steps=EARLIER, boot="first"):
    for stage in stages:
        steps = step_record.advance(steps, step, stage, boot)
    return steps


def rolled_back(steps, boot="first"):
    steps = step_record.rolled_back(steps, boot, 5)
    step_record.require_undone(steps)
    return steps


def test_a_revision_counts_once_the_node_is_verified():
    verified = through(STEP, "running", "ran", "verifying", "verified")
    assert verified.done == EARLIER.done
    assert step_record.confirmed(verified, 5) == Steps({"firmware": Done("2.4", 5)})
    assert step_record.confirmed(through(STEP, "running"), 5) == Steps()


@pytest.mark.parametrize("stages", [["running"], ["running", "ran", "verifying"]])
def test_a_failed_step_without_undo_keeps_the_node_closed(stages):
    with pytest.raises(Failure, match="step_not_undone"):
        rolled_back(through(STEP, *stages))


def test_a_step_without_undo_that_did_not_fail_stays():
    assert rolled_back(through(STEP, "running", "ran", "verifying", "verified")).done["firmware"].revision == "2.4"
    assert rolled_back(through(STEP, "running", "ran")).begun["firmware"].stage == "ran"


def test_an_undo_takes_a_reboot_only_if_the_step_had_one():
    ran = through(WITH_UNDO, "running", "ran")
    with pytest.raises(TasksNeeded):
        rolled_back(ran)
    assert rolled_back(through(WITH_UNDO, "undoing", "undone", steps=ran)) == EARLIER
    undone = through(WITH_UNDO, "undoing", "undone", steps=ran, boot="second")
    with pytest.raises(RebootNeeded):
        rolled_back(undone, "second")
    assert step_record.advance(undone, WITH_UNDO, "undoing", "second") is None
    assert rolled_back(undone, "third") == EARLIER


def test_only_a_step_that_was_begun_is_undone_and_a_withdrawn_undo_is_none():
    assert step_record.advance(EARLIER, WITH_UNDO, "undoing", "first") is None
    with pytest.raises(Failure, match="step_not_undone"):
        rolled_back(step_record.without_undo(through(WITH_UNDO, "running")))


def test_the_records_are_read_back_and_have_a_version():
    steps = step_record.update(through(STEP, "running"))
    updates = update_record.save(Updates(fetched=Batch(Wish(True, ["zfs*"]), 1.5, {"bash": "5"}, [], ["zsh"])))
    assert (step_record.load(), update_record.load()) == (steps, updates)
    assert [json.loads(path.read_text())["version"] for path in (paths.STEPS, paths.UPDATES)] == [1, 1]


def test_another_runs_task_counts_only_while_its_step_is_unfinished():
    step_record.update(through(STEP, "running"))
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={**os.environ, "GPUFLEET_RUN": "17.25"}) as task:
        assert f"{task.pid} (cat)" in step_processes.left_by_others(18.5)
        assert f"{task.pid} (cat)" not in step_processes.left_by_others(17.25)
        step_record.update(through(STEP, "running", "ran"))
        assert step_processes.left_by_others(18.5) == []


def hook(name, ends=True, closed=False, has_after_open=True):
    """Whether the hook has run."""
    work = {"hook": name, "has_after_open": has_after_open}
    with mock.patch.object(state, "load", return_value=mock.Mock(closure=closed)):
        due = registry.take_step("turn_hooks", {**work, "ended": False}, False, None, False)["due"]
        if due and ends:
            registry.take_step("turn_hooks", {**work, "ended": True}, False, None, False)
    return due


def test_the_hooks_come_in_pairs():
    assert not hook("after_open")
    assert [hook("before_close", ends=False), hook("before_close"), hook("before_close")] == [True, True, False]
    assert [hook("after_open", closed=True), hook("after_open", has_after_open=False)] == [False, False]
    assert [hook("after_open", ends=False), hook("after_open"), hook("after_open")] == [True, True, False]
    assert not paths.TURN.exists()


def test_what_other_roles_keep_is_kept_and_our_holds_on_docker_and_the_kernel_give_way():
    versions = {"condor": "25.0.3-1", "libnvidia-ml1": "580.95.05-1", "docker.io": "26", "libnvme1": "1.8"}
    installed = {name: Installed(version) for name, version in versions.items()}
    scope = update_choice.scope_for(Wish(exclude=["zfs*"]), installed, with_kernel=True)
    assert {*versions, "zfs*"} & {*scope.kept} == {"condor", "libnvidia-ml1", "zfs*"}
    assert scope.released == ["docker.io", "linux-image-generic"]


@pytest.mark.parametrize(
    ("new", "kernel"),
    [
        (["linux-image-6.8.0-50-generic", "linux-headers-6.8.0-50", "libfoo2"], 2),
        (["linux-image-6.12.48+deb13-amd64", "linux-kbuild-6.12.48+deb13"], 2),
        (["kernel-core-5.14.0-570.el9.x86_64", "kernel-5.14.0-570.el9.x86_64", "kernel-tools"], 2),
        (["linux-headers-6.8.0-50"], 0),
    ],
)
def test_a_new_kernel_is_known_by_its_packages(new, kernel):
    assert update_choice.new_kernel(new) == sorted(new[:kernel])


@pytest.mark.parametrize(
    ("modules", "keeps"), [({"linux-modules-nvidia-580-6.8.0-50-generic": "1"}, False), ({}, True)]
)
def test_a_node_with_prebuilt_modules_gets_no_kernel_without_one(modules, keeps):
    installed = {
        "linux-modules-nvidia-580-6.8.0-45-generic": Installed("6.8.0-45.45"),
        "nvidia-kernel-common-580": Installed("580.95.05-0ubuntu1"),
    }
    everything = Pending({"bash": "5", "linux-image-6.8.0-50-generic": "1", **modules}, [])
    upgrader = mock.Mock(**{"pending.side_effect": [everything, replace(everything, install={"bash": "5"})]})
    batch = update_choice.choose(upgrader, Wish(), installed, 0)
    assert (batch.keeps_kernel, bool(batch.kernel), len(batch.packages) == 1) == (keeps, not keeps, keeps)
