"""What the health check counts and exports."""

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor import bulletins
from ansible_collections.gpufleet.htcondor.plugins.module_utils._health import idle_time, metrics
from ansible_collections.gpufleet.htcondor.plugins.module_utils._health.gpu_record import Card, Outage
from ansible_collections.gpufleet.htcondor.plugins.module_utils._health.health_verdict import PAUSED, Verdict
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance.state import Rejection, State
from ansible_collections.gpufleet.htcondor.plugins.module_utils._protocol.status import Cordon
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system import paths

SLOT = {"name": '"slot1_2@n"', "jobstart": "900", "activity": '"Busy"', "assignedgpus": '"GPU-a"'}


def idle_after(*reports, late=0):
    """Each report is a time, the monitor's total, and what else differs in the slot."""
    usage = {}
    for at, total, *other in reports:
        slot = {**SLOT, "lastupdateuptimegpusseconds": str(at), "uptimegpusseconds": str(total), **dict(other)}
        usage = idle_time.advance(usage, [slot], at + late, 180)
    return next((one.idle_seconds for one in usage.values()), None)


@pytest.mark.parametrize(
    ("reports", "seconds"),
    [
        ([(1000, 5), (1060, 5), (1120, 5.1)], 120),
        ([(1000, 5), (1060, 5), (1120, 9), (1180, 9)], 60),
        pytest.param([(1000, 5), (1060, 5), (5000, 5)], 0, id="nobody watched"),
        pytest.param([(1000, 5), (1060, 5), (1120, 0)], 0, id="the monitor began again"),
        pytest.param([(1000, 5), (1060, 5), (940, 5)], 0, id="the clock was set back"),
        pytest.param([(1000, 5), (1060, 5, ("activity", '"Suspended"')), (1120, 5)], 0, id="suspended"),
        pytest.param([(1000, 5), (1060, 5), (1120, 5, ("jobstart", "1100"))], 0, id="the claim's next job"),
        pytest.param([(1000, 5), (1060, 5, ("enteredcurrentactivity", "1030"))], 0, id="suspended between two checks"),
        pytest.param([(1000, 5), (1060, "undefined")], None, id="no figure"),
        pytest.param([(800, 5), (860, 5)], None, id="no report since the job began"),
    ],
)
def test_only_watched_idleness_counts(reports, seconds):
    assert idle_after(*reports) == seconds


def test_a_monitor_that_has_fallen_silent_makes_no_job_idle():
    assert idle_after((1000, 5), (1060, 5), late=181) is None


def exported(state, cards=()):
    sample = metrics.Sample(Verdict(PAUSED, 10, 20), state, cards, None, None, [], [], {})
    return [line for line in metrics.text_of(sample).splitlines() if not line.startswith("#")]


def test_a_reason_stays_text_and_short():
    card = Card("0000:1a:00.0", "GPU-a", outages=[Outage("administrator", 'a "b"\n\\ } 1' + "x" * 999, 7)])
    [line] = [line for line in exported(State(), [card]) if "reason=" in line]
    assert line.startswith('gpufleet_gpu_out_since_timestamp_seconds{UUID="GPU-a",pci_bus_id="00000000:1A:00.0",by=')
    assert (r'reason="a \"b\" \\ } 1xx' in line, line.endswith('..."} 7'), len(line) < 350) == (True, True, True)


@pytest.mark.parametrize(("cordons", "halted"), [({}, 1), ({"": Cordon(5, "later")}, 0)])
def test_a_cordon_takes_a_failed_node_out_of_the_rollouts_way(cordons, halted):
    lines = exported(State(rejection=Rejection("", 3, "broke"), cordons=cordons))
    assert {f"gpufleet_rollout_halted {halted}", 'gpufleet_change_failed_timestamp_seconds{reason="broke"} 3'} < set(
        lines
    )


def test_a_bulletin_that_is_taken_down_or_damaged_is_published_empty(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "BULLETINS", tmp_path)
    bulletins.post("GPUFleetRollout", {"Done": 1})
    bulletins.post("GPUFleetGPUs", ["GPU-a"])
    assert bulletins.ad()["GPUFleetRollout"] == {"Done": 1}
    bulletins.post("GPUFleetRollout", {})
    (tmp_path / "GPUFleetGPUs.json").write_text("{")
    assert (bulletins.ad()["GPUFleetRollout"], bulletins.ad()["GPUFleetGPUs"]) == ({}, [])
