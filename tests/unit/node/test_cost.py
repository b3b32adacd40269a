"""What a node owes, and what counts as verified, for ads that the lab's release cannot produce or is slow to."""

from dataclasses import replace

import pytest

from ansible_collections.gpufleet.htcondor.plugins.filter.plans import FilterModule
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.classad import Ad
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.config import Config, Setting
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.startd import Startd
from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu.model import Device, GpuReport
from ansible_collections.gpufleet.htcondor.plugins.module_utils._health import offline
from ansible_collections.gpufleet.htcondor.plugins.module_utils._health.gpu_record import Card, Outage
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance import cost, verification
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance.assessment import Assessment
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance.state import Closure, State
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance.target import Target
from ansible_collections.gpufleet.htcondor.plugins.module_utils._protocol.declaration import Declaration
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system import paths

A, B = "GPU-aaaaaaaa-0000", "GPU-bbbbbbbb-0000"
HARDWARE = GpuReport("ok", devices=[Device(A, index=0, healthy=True), Device(B, index=1, healthy=True)])
CLOSED = State(Closure(since=1, reason="", declaration="", served=[A, B], waiting_for=[], owed_restart=None))


def target(guarded=True, attributes=None, **knobs):
    if guarded:
        knobs["MACHINE_RESOURCE_INVENTORY_GPUs"] = f"{paths.GUARD} discovery"
    config = Config(Setting(name, value, value, "/site.conf", 1) for name, value in knobs.items())
    return Target({"startd.conf": ""} if guarded else {}, config, HARDWARE, attributes or {})


def startd(running, *slots):
    """A startd that was started and configured with the target `running`."""
    stamps = {"GPUFleetStartedWith": running.config.startup_fingerprint(), "GPUFleetConfiguredWith": running.stamp}
    return Startd([Ad({**stamps, **slot}) for slot in slots or [{"AssignedGPUs": f"{A},{B}"}]])


def total(wanted, running, state=None):
    return cost.total(cost.owed_changes(wanted, running, state or State()))


def verified(restarted):
    return verification.after_restart(Assessment(Declaration({}, {}, {}), target(), None, CLOSED, []), restarted)


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        (target(), "none"),
        (target(OFFLINE_MACHINE_RESOURCE_GPUs=B), "reconfig"),
        (target(attributes={"Rack": 1}), "reconfig"),
        (target(NUM_CPUS="4"), "restart"),
    ],
)
def test_each_change_has_its_cost(wanted, expected):
    assert total(wanted, startd(target())) == expected


def test_the_right_count_with_a_wrong_id_owes_a_restart():
    assert total(target(), startd(target(), {"AssignedGPUs": f"{A},GPU-cccccccc"})) == "restart"


def test_a_gpu_that_a_reconfig_did_not_bring_back_owes_a_restart():
    slot = {"AssignedGPUs": A, "OfflineGPUs": B}
    assert total(target(), startd(target(OFFLINE_MACHINE_RESOURCE_GPUs=B), slot)) == "reconfig"
    assert total(target(), startd(target(), slot)) == "restart"


@pytest.mark.parametrize("left", [[], [Device(B, healthy=False)], HARDWARE.devices[1:]], ids=["gone", "lost", "sound"])
def test_a_gpu_that_was_taken_out_owes_nothing_once_the_startd_knows(left):
    cards = [Card("0000:1b:00.0", B).with_outage(Outage("health check", "lost", 1))]
    wanted = replace(target(), cards=cards, hardware=GpuReport(devices=[HARDWARE.devices[0], *left]))
    assert total(wanted, startd(target())) == "reconfig"
    stamp = offline.files_for(cards)["offline.conf"].partition('GPUFleetOfflineStamp = "')[2][:16]
    loaded = {"AssignedGPUs": f"{A},{B}", "OfflineGPUs": B, "GPUFleetOfflineStamp": stamp}
    assert total(wanted, startd(target(), loaded)) == "none"


def test_a_broken_slot_does_not_advertise_its_gpus():
    after = startd(target(), {"AssignedGPUs": A}, {"Name": "slot2", "AssignedGPUs": B, "SlotBrokenReason": "no memory"})
    differ, broken = verified(after)
    assert f"lacks {B}." in differ.message
    assert broken.message == f"slot2 is broken: no memory. No job can get {B}."


@pytest.mark.parametrize(("code", "owed"), [(1, "none"), (2, "none"), (3, "restart"), (6, "restart")])
def test_a_broken_slot_without_gpus_owes_a_restart_unless_it_does_not_fit(code, owed):
    node = startd(target(), {"AssignedGPUs": f"{A},{B}"}, {"SlotBrokenReason": "why", "SlotBrokenCode": code})
    assert total(target(), node) == owed
    assert [problem.code for problem in verified(node)] == ([] if owed == "none" else ["slot_broken"])


def test_a_startd_without_slots_owes_a_restart():
    assert [change.what for change in cost.owed_changes(target(), Startd([]), State())] == [
        "restart the startd, which has no slots"
    ]


def test_a_node_with_its_own_inventory_stays_closed_until_it_serves_what_it_did():
    own = target(guarded=False)
    assert total(own, startd(own, {"AssignedGPUs": "CUDA0"})) == "none"
    assert total(own, startd(own, {"AssignedGPUs": "CUDA0"}), CLOSED) == "restart"
    assert total(own, startd(own, {"AssignedGPUs": "CUDA0, CUDA1"}), CLOSED) == "none"


def test_a_run_is_done_only_if_the_node_is_open_and_known_to_be_in_the_pool():
    def owed(state, *problems):
        plan = Assessment(Declaration({}, {}, {}), target(), startd(target()), state, []).report().as_plan()
        found = [{"code": code, "message": "", "remedy": ""} for code in problems]
        return FilterModule().filters()["maintenance_result"](
            {"problems": [], "owed": [], "steps": []}, {**plan, "problems": found}, plan["status"], None
        )["owed"]

    assert owed(State(), "gpu_lost") == []
    assert owed(CLOSED) == ["reopen the node"]
    assert owed(State(), "not_in_collector")
    assert owed(State(), "collector_unreachable")
