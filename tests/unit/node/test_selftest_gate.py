"""Which failures of the self-test are a change's fault."""

import dataclasses
from types import SimpleNamespace

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.classad import Ad
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.config import Config, Setting
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.startd import Startd
from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu.model import Device, GpuReport
from ansible_collections.gpufleet.htcondor.plugins.module_utils._maintenance import selftest_gate, state
from ansible_collections.gpufleet.htcondor.plugins.module_utils._protocol.declaration import SelftestSettings
from ansible_collections.gpufleet.htcondor.plugins.module_utils._selftest import selftest
from ansible_collections.gpufleet.htcondor.plugins.module_utils._selftest.selftest_record import SelftestResult
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system import paths
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Problem

FREE, BUSY, UNADVERTISED = GPUS = ["GPU-aaaa", "GPU-bbbb", "GPU-cccc"]
CLOSED = state.Closure(0, "maintenance", "declaration", [], [], None)


def config(*ours, theirs=()):
    files = {**dict.fromkeys(theirs, "/etc/condor/config.d/site"), **dict.fromkeys(ours, f"{paths.CONFIG_DIR}/x.conf")}
    return Config(Setting(knob, "/program", "/program", file, 1) for knob, file in files.items())


def node(busy_state="Claimed", **settings):
    slots = [Ad({"State": "Unclaimed", "AssignedGPUs": FREE}), Ad({"State": busy_state, "AssignedGPUs": BUSY})]
    hardware = GpuReport(devices=[Device(gpu, healthy=True) for gpu in GPUS])
    return SimpleNamespace(
        declaration=SimpleNamespace(selftest=SelftestSettings(**settings)),
        target=SimpleNamespace(hardware=hardware, expected_gpus=set(GPUS)),
        startd=Startd(slots),
    )


@pytest.fixture(autouse=True)
def everything_fails_in_containers(monkeypatch, tmp_path):
    def try_gpus(gpus, runtimes, *_rest):
        return [
            SelftestResult(gpu, runtime, "failed", 0, Problem("code", f"{gpu} {runtime}", "remedy"))
            for gpu in sorted(gpus)
            for runtime in runtimes
        ]

    monkeypatch.setattr(selftest, "try_gpus", try_gpus)
    for name in ("SELFTEST", "GPUS", "GPU_HISTORY"):
        monkeypatch.setattr(paths, name, tmp_path / name)
    monkeypatch.setattr(selftest_gate, "read_config", lambda: config("SINGULARITY", theirs=["DOCKER"]))
    monkeypatch.setattr(selftest_gate, "try_query_startd", lambda _config: None)


def test_each_advertised_gpu_is_looked_at_once_it_is_free_and_only_before_the_work():
    first = selftest_gate.note_faults_before(node(), CLOSED)
    assert first.faults_before == {FREE: ["apptainer"]}
    assert list(selftest_gate.note_faults_before(node("Unclaimed"), first).faults_before) == [FREE, BUSY]
    begun = dataclasses.replace(first, work_begun=True)
    assert selftest_gate.note_faults_before(node("Unclaimed"), begun) == begun


def test_a_gpu_or_runtime_that_is_new_to_the_pool_has_no_excuse():
    closure = selftest_gate.note_faults_before(node(), CLOSED)
    faults = selftest_gate.new_faults(node(), [FREE, UNADVERTISED], config("SINGULARITY", "DOCKER"), closure)
    assert [fault.message for fault in faults] == [
        f"{FREE} docker",
        f"{UNADVERTISED} apptainer",
        f"{UNADVERTISED} docker",
    ]


def test_turned_off_it_runs_nothing():
    assert selftest_gate.note_faults_before(node(enabled=False), CLOSED) == CLOSED
    assert selftest_gate.new_faults(node(enabled=False), GPUS, config("DOCKER"), CLOSED) == []
    assert not paths.SELFTEST.exists()
