"""Each state of a slot, in ads as the startd's source makes them."""

from dataclasses import asdict

import pytest

from ansible_collections.gpufleet.htcondor.plugins.filter.plans import FilterModule
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor import startd as startd_module
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.classad import Ad
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.config import Config
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.daemons import Daemons
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.slots import running_slots
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.startd import Startd
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.tools import run_tool
from ansible_collections.gpufleet.htcondor.plugins.module_utils._health import health_gate
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance import cordon, state, status
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._rollout.standing import Standing, as_node

MATCHES = {"Start": "/Expr(MY.GPUFleetCordoned =!= true)/", "Requirements": "/Expr(START && WithinResourceLimits)/"}
REFUSES = {"Requirements": False}
BROKEN = {"SlotBrokenReason": "Could not clean up after job", "SlotBrokenCode": 4, "Requirements": "Could not"}
PARENT, CHILD = {"PartitionableSlot": True, "Name": "slot1@gpu1"}, {"DynamicSlot": True, "Name": "slot1_1@gpu1"}


def slot(state_and_activity="Unclaimed/Idle", *parts, **attributes):
    now = dict(zip(("State", "Activity"), state_and_activity.split("/")))
    given = {name: value for part in (*parts, attributes) for name, value in part.items()}
    return Ad({"SlotID": 1, "Machine": "gpu1", "GPUFleetCordoned": True, **now, **given})


FREE = slot("Unclaimed/Idle", MATCHES)
# The slots, their starters, and then: how many jobs are waited for, whether it is a drain, and whether work may begin.
NODES = {
    "free": ([FREE], 0, (0, False, True)),
    "owner": ([slot("Owner/Idle", MATCHES)], 0, (0, False, True)),
    "busy": ([slot("Claimed/Busy", MATCHES)], 1, (1, False, False)),
    "between two jobs": ([slot("Claimed/Idle", MATCHES)], 0, (1, False, False)),
    "retiring by policy": ([slot("Claimed/Retiring", MATCHES)], 1, (1, False, False)),
    "matched": ([slot("Matched/Idle", REFUSES)], 0, (1, False, False)),
    "matched while busy": ([slot("Claimed/Busy", REFUSES)], 1, (1, False, False)),
    "retiring for a better job": ([slot("Claimed/Retiring", REFUSES, PreemptingUser="bob")], 1, (1, False, False)),
    "preempting": ([FREE, slot("Preempting/Vacating", CHILD, REFUSES)], 1, (1, False, False)),
    "computing on demand": (
        [slot(Requirements="/Expr(false && RunningCODJob)/", NumCODClaims=1)],
        1,
        (1, False, False),
    ),
    "broken": ([FREE, slot("Unclaimed/Idle", BROKEN, SlotID=2)], 0, (0, False, True)),
    "drained": ([slot("Drained/Idle", REFUSES, Draining=True)], 0, (0, True, False)),
    "draining with its own START": ([slot("Drained/Retiring", Start=True, Draining=True)], 0, (0, True, False)),
    "stopping": (
        [slot("Unclaimed/Idle", PARENT, REFUSES), slot("Claimed/Retiring", CHILD, REFUSES)],
        1,
        (1, True, False),
    ),
    "stopping with static slots": ([slot("Claimed/Retiring", REFUSES)], 1, (1, True, False)),
    "a claimed partitionable slot": ([slot("Claimed/Idle", PARENT, MATCHES)], 0, (0, False, True)),
    "a job in a backfill slot": ([FREE, slot("Claimed/Busy", MATCHES, BackfillSlot=True)], 1, (1, False, False)),
    "BOINC": ([slot("Backfill/Busy", MATCHES)], 1, (0, False, True)),
    "a data slot": ([FREE, slot("Claimed/Busy", CHILD, MATCHES, IsDataSlot=True)], 1, (0, False, True)),
    "a data slot and a starter more": (
        [FREE, slot("Claimed/Busy", CHILD, MATCHES, IsDataSlot=True)],
        2,
        (0, False, False),
    ),
    "a starter that outlives its slot": ([FREE], 1, (0, False, False)),
    "no slots": ([], 0, (0, False, True)),
}


@pytest.mark.parametrize(("slots", "starters", "expected"), NODES.values(), ids=NODES)
def test_what_a_closed_node_waits_for(monkeypatch, slots, starters, expected):
    startd = Startd(slots)
    monkeypatch.setattr(cordon, "find_daemons", lambda: Daemons(1, 2, [3] * starters))
    monkeypatch.setattr(cordon, "try_query_startd", lambda _config: startd)
    monkeypatch.setattr(state, "load", state.State)
    assert cordon.holds(startd)
    assert (len(startd.claims), startd.drain_reason is not None, cordon.is_idle(Config([]))) == expected


def test_a_start_without_the_cordon_is_noticed_beside_a_slot_that_has_none():
    assert not cordon.holds(Startd([slot("Preempting/Killing", REFUSES), slot(Start=True)]))


def test_a_shut_health_gate_is_noticed_although_the_first_slot_has_no_start(monkeypatch):
    gated = slot(Start="/Expr(MY.GPUFleetHealthValidUntil >= 0)/", GPUFleetCordoned=False)
    startd = Startd([slot("Preempting/Killing", REFUSES), gated])
    monkeypatch.setattr(health_gate, "try_query_startd", lambda _config: startd)
    assert [problem.code for problem in health_gate.shut_problems(Config([]), startd, 0)] == ["closed_to_gpu_jobs"]


@pytest.mark.parametrize(("name", "unavailable"), [("preempting", False), ("stopping", True), ("no slots", True)])
def test_who_uses_the_rollouts_budget(name, unavailable):
    standing = Standing(**vars(status.describe(state.State(), Startd(NODES[name][0]))), outcome="done")
    assert as_node("gpu1", standing, True).unavailable == unavailable


def test_the_collector_shows_which_other_nodes_are_stopping(condor_config, monkeypatch):
    """The constraint must tell a constant from a START that is false for want of a job."""
    condor_config("")
    slots = {
        "stopping": 'State = "Unclaimed"\nRequirements = false',
        "preempting": 'State = "Preempting"\nRequirements = false',
        "choosy": 'State = "Unclaimed"\nStart = false\nRequirements = START',
    }
    ads = "".join(f'Name = "{name}"\nMachine = "{name}"\nTotalGPUs = 1\n{text}\n\n' for name, text in slots.items())

    def collector(_config, *command, timeout):
        return run_tool(*command, "-ads", "/dev/stdin", stdin=ads.encode(), timeout=timeout)

    monkeypatch.setattr(startd_module, "ask_pool", collector)
    pool = status._closed_in_pool(Config([]))
    assert [machine for machine, seen in pool.items() if seen.closed] == ["stopping"]
    assert "choosy" not in pool


def test_a_run_with_nothing_to_do_says_that_the_node_is_stopping():
    standing = asdict(status.describe(state.State(), Startd(NODES["stopping"][0])))
    result = FilterModule().filters()["maintenance_result"](
        {"problems": [], "owed": [], "steps": []}, None, standing, None
    )
    assert "condor_off -peaceful" in result["summary"][-1]


def parent(*free, **attributes):
    available = [f"/Expr(GPUs_GPU_{gpu})/" for gpu in free]
    return slot(
        "Unclaimed/Idle", PARENT, MATCHES, AssignedGPUs="GPU-a,GPU-ab,GPU-c", AvailableGPUs=available, **attributes
    )


@pytest.mark.parametrize(
    "slots",
    [
        [parent("ab", BrokenSlotCpus=1, BrokenSlotGPUs=1)],
        [parent("ab"), slot("Unclaimed/Idle", CHILD, BROKEN, AssignedGPUs="GPU-a")],
    ],
    ids=["deleted", "still advertised"],
)
def test_the_gpu_of_a_broken_dynamic_slot_is_not_on_offer(slots):
    busy = slot("Claimed/Busy", CHILD, MATCHES, AssignedGPUs="GPU-c")
    startd = Startd([*slots, busy])
    assert startd.advertised_gpus == ["GPU-ab", "GPU-c"]
    (problem,) = startd.slot_problems
    assert (problem.code, problem.message.endswith("No job can get GPU-a.")) == ("slot_broken", True)


def test_a_broken_dynamic_slot_changes_no_layout():
    (built,) = running_slots(
        Startd([parent(TotalSlotCpus=7.0, BrokenSlotCpus=1, TotalSlotMemory=9, BrokenSlotMemory=3)])
    )
    assert (built.cpus, built.memory_mib) == (8, 12)


def test_a_startd_without_slots_gives_its_reason():
    (problem,) = Startd([], Ad({"slot_type1BrokenReason": "Could not create type1 slots"})).slot_problems
    assert (problem.code, "Could not create type1 slots" in problem.message) == ("startd_no_slots", True)
