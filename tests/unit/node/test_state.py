import dataclasses
import json

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance import state
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system import paths
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure

# As released. Every later release must read this whole.
VERSION_1 = """{"version": 1,
 "closure": {"since": 1798199000, "reason": "maintenance: x", "declaration": "d", "served": ["GPU-a"],
             "waiting_for": ["startd.conf"],
             "owed_restart": "restart as requested"},
 "rollback": {}, "rejection": {"target": "t", "at": 1798199001, "reason": "r"}}"""
VERSION_2 = """{"version": 2,
 "closure": {"since": 1798199000, "reason": "failed: x", "declaration": "d", "served": ["GPU-a"],
             "waiting_for": ["nvidia_driver"], "owed_restart": null, "faults_before": {"GPU-a": ["docker"]},
             "work_begun": true, "change": "c", "declared": "v", "was_running": true, "was_new": false,
             "healthy_before": ["0000:1a:00.0"], "evicting": false, "idle_work": true, "reboots": 1, "undoing": true},
 "rollback": null,
 "rejection": {"target": "", "at": 1798199001, "reason": "x", "declared": "v", "concerns": ["nvidia_driver"]},
 "cordon": {"since": 1798198000, "reason": "fans"}, "restart_requested": true,
 "verified": "b", "last_run": 1798199000.5}"""
NEW_IN_CLOSURE = {"listed_by": None, "admitted": False, "filling": None, "has_filled": False}


def test_version_2_opens_whole():
    stored = json.loads(VERSION_2)
    stored["closure"] |= {"backfill": None, "backfill_since": 0, **NEW_IN_CLOSURE}
    stored |= {"cordons": {"": stored.pop("cordon")}, "deadline": None}
    assert {"version": 2, **dataclasses.asdict(state.parse(VERSION_2))} == stored


def test_version_3_opens_whole():
    stored = {**json.loads(VERSION_2), "version": 3}
    stored["closure"] |= {"backfill": "open", "backfill_since": 1798199002}
    read = state.parse(json.dumps(stored))
    stored["closure"] |= NEW_IN_CLOSURE
    stored |= {"cordons": {"": stored.pop("cordon")}, "deadline": None}
    assert {"version": 3, **dataclasses.asdict(read)} == stored


def test_version_1_opens_whole_and_is_stored_as_it_was_read(tmp_path, monkeypatch):
    read = state.parse(VERSION_1)
    assert read.closure.since == 1798199000
    assert (read.closure.waiting_for, read.closure.owed_restart) == (["startd.conf"], "restart as requested")
    # Nothing to roll back to is not the same as no restart under way.
    assert read.rollback == {}
    assert read.rejection == state.Rejection("t", 1798199001, "r")

    monkeypatch.setattr(paths, "STATE", tmp_path / "state.json")
    assert state.load() == state.State()
    state.save(read)
    assert state.load() == read


@pytest.mark.parametrize(
    ("text", "code"),
    [("", "state_damaged"), ("[]", "state_damaged"), ('{"version": 99}', "state_unknown_version")],
)
def test_a_state_that_cannot_be_read_is_never_taken_for_an_empty_one(text, code):
    with pytest.raises(Failure, match=code):
        state.parse(text)
