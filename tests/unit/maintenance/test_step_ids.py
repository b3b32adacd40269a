"""A step's text is only shown, and what release 0.2.0 stored keeps its meaning."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance import owed_restarts, state, steps
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance.assessment import Wishes
from ansible_collections.gpufleet.htcondor.plugins.module_utils._protocol.step import Step
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system import paths
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.files import digest

DRIVER = Step("driver.install:new", "install the new driver")
NODES = Path(__file__).parents[1] / "compatibility/releases/0.2.0/nodes"
OWED = {name: step for name, step in vars(owed_restarts).items() if isinstance(step, Step)}


def from_option(*given):
    return steps.declaration_from(
        {"declaration": {"files": {}, "attributes": {}, "idle_steps": {"mig": given}, "selftest": {"enabled": False}}}
    )


@pytest.mark.parametrize(("driver", "restart"), [("new", False), ("new", True), ("faulty", False)])
def test_rewording_every_step_changes_nothing_that_is_stored_but_the_reason(node, monkeypatch, driver, restart):
    def stored(step):
        node.site(node.declare(8, step), driver, restart=restart)
        reasons = [one.closure.reason for one in node.stored if one.closure]
        return reasons, [replace(one, closure=one.closure and replace(one.closure, reason="")) for one in node.stored]

    start = node.snapshot()
    reasons, states = stored(DRIVER)
    node.restore(start)
    for name, step in OWED.items():
        monkeypatch.setattr(owed_restarts, name, replace(step, text="other words"))
    new_reasons, new_states = stored(replace(DRIVER, text="other words"))
    assert new_states == states
    assert new_reasons != reasons


def test_another_id_is_another_change(node):
    one, other = (node.declare(step=step) for step in (DRIVER, replace(DRIVER, id="driver.install:newer")))
    assert one.fingerprint != other.fingerprint
    assert len({steps.configure(wanted, Wishes(), False)["plan"]["change"] for wanted in (one, other)}) == 2


def test_the_owed_restarts_have_the_ids_that_0_2_0_stored():
    assert {name: step.id for name, step in OWED.items()}.items() >= {
        "REQUESTED": "restart as requested",
        "REDISCOVER": "take the inventory again, now that discovery works",
        "AFTER_IDLE_WORK": "restart and verify after work on the idle node",
        "SELFTEST": "pass the self-test",
        "ROLLBACK": "finish rolling back",
        "AFTER_REMOVAL": "restart the startd after a removal that was cut short",
    }.items()
    assert all(owed_restarts.by_id(step.id) is step for step in OWED.values())


def test_the_modules_take_plain_strings_with_the_fingerprint_that_they_had():
    assert from_option("slice").fingerprint == digest([{}, {"mig": ["slice"]}])
    assert from_option({"id": "slice", "text": "cut it"}).fingerprint == from_option("slice").fingerprint
    with pytest.raises(Failure, match="bad_variable"):
        from_option({"text": "cut it"})


def test_a_change_that_0_2_0_left_in_mid_work_is_finished_under_its_old_name(node):
    stored = json.loads((NODES / "slicing/state.json").read_text())
    closure = stored["closure"]
    closure["healthy_before"].remove("0000:1c:00.0")  # this node has two GPUs
    paths.STATE.write_text(json.dumps(stored))
    wanted = node.declare(8, declared=closure["declared"])
    wanted = replace(wanted, files={**{name: None for name in closure["waiting_for"] if "." in name}, **wanted.files})
    wanted = replace(wanted, idle_steps={"mig": [], "container_runtime": []})
    assert node.site(wanted) == []
    assert (node.phase, node.cpus, state.load().verified) == ("open", (8, 8), closure["change"])


def test_a_change_that_0_2_0_rolled_back_is_not_tried_again(node):
    paths.STATE.write_text((NODES / "failed/state.json").read_text())
    wanted = node.declare(step=DRIVER, declared=state.load().rejection.declared)
    assert (node.site(wanted, "new"), node.events) == (["change_rejected"], [])
