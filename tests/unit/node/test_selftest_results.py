"""What becomes of GPUs that cannot be tested, and how results are stored and shown."""

import dataclasses

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.classad import Ad
from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.startd import Startd
from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu import model
from ansible_collections.gpufleet.htcondor.plugins.module_utils._protocol.declaration import SelftestSettings
from ansible_collections.gpufleet.htcondor.plugins.module_utils._selftest import selftest, selftest_record
from ansible_collections.gpufleet.htcondor.plugins.module_utils._selftest.selftest_record import SelftestResult
from ansible_collections.gpufleet.htcondor.plugins.module_utils._selftest.selftest_step import assemble
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system import paths
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure, Problem
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._summaries.selftest import summarise_selftest

RUNTIMES = ["bare", "docker"]
LOST = Problem("gpu_lost", "It is lost.", "Power-cycle.", "0000:03:00.0")
SLICES = model.Mig(enabled=True, instances=[model.MigInstance("MIG-dddd1"), model.MigInstance("MIG-dddd2")])
HARDWARE = model.GpuReport(
    driver=model.Driver("550.1"),
    devices=[
        model.Device("GPU-aaaa1111", healthy=True),
        model.Device("GPU-bbbb2222", healthy=True),
        model.Device(None, pci_address="0000:03:00.0", healthy=False),
        model.Device("GPU-cccc3333", healthy=True, mig=SLICES),
        model.Device(vendor="amd"),
    ],
    problems=[LOST],
)


def passed(gpu, at, runtimes=tuple(RUNTIMES)):
    return [SelftestResult(gpu, runtime, "passed", at) for runtime in runtimes]


def test_the_table_has_every_gpu_whether_or_not_it_could_be_tested():
    earlier = passed("GPU-aaaa1111", 1) + passed("GPU-bbbb2222", 1, ["bare"])
    left_alone = {"GPU-bbbb2222": "selftest_gpu_busy", "MIG-dddd1": "selftest_gpu_offline"}
    results, untested = assemble(HARDWARE, RUNTIMES, passed("GPU-aaaa1111", 2), earlier, left_alone)
    assert [result.at for result in results[:3]] == [2, 2, 1]
    returned = {"trials": results, "untested": untested}
    plain = {key: [dataclasses.asdict(item) for item in items] for key, items in returned.items()}
    assert summarise_selftest({**plain, "runtimes": RUNTIMES}) == [
        "GPU           bare            docker",
        "GPU-aaaa1111  passed          passed",
        "GPU-bbbb2222  passed earlier  skipped",
        "0000:03:00.0  FAILED          skipped",
        "MIG-dddd1     skipped         skipped",
        "MIG-dddd2     skipped         skipped",
        "Not tested now: A job holds GPU-bbbb2222.",
        "Not tested now: MIG-dddd1 is offline in HTCondor.",
        "Not tested now: A job holds MIG-dddd2.",
        str(LOST),
    ]


def test_a_claim_holds_its_gpus_by_any_name_and_all_slices_of_a_whole_gpu():
    slots = [
        {"State": "Unclaimed", "AssignedGPUs": "GPU-aaaa"},
        {"State": "Claimed", "AssignedGPUs": "GPU-bbbb,GPU-cccc"},
    ]
    held = selftest.held_gpus(Startd([Ad(slot) for slot in slots]), HARDWARE)
    assert held & set(HARDWARE.usable_ids()) == {"GPU-bbbb2222", "MIG-dddd1", "MIG-dddd2"}


def test_stored_results_count_only_for_this_driver_and_these_gpus(tmp_path, monkeypatch):
    path, load = tmp_path / "selftest.json", selftest_record.load
    monkeypatch.setattr(paths, "SELFTEST", path)
    monkeypatch.setattr(selftest_record, "load", lambda: load(path))
    kept = [SelftestResult("GPU-aaaa1111", "bare", "failed", 1, LOST)]
    selftest.store(kept + passed("GPU-replaced", 1), HARDWARE)
    assert selftest_record.still_valid(HARDWARE) == kept
    assert selftest_record.still_valid(dataclasses.replace(HARDWARE, driver=model.Driver("580.1"))) == []
    path.write_text("{")
    assert selftest_record.still_valid(HARDWARE) == []


@pytest.mark.parametrize(
    ("settings", "variable"),
    [({"user": "root"}, "selftest_user"), ({"user": "no such"}, "selftest_user"), ({"timeout": 0}, "selftest_timeout")],
)
def test_bad_settings_are_refused_by_name(settings, variable):
    with pytest.raises(Failure, match=variable):
        SelftestSettings(**settings).validate()
