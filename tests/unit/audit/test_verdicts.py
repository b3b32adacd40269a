"""Where each GPU leaves the funnel, and why."""

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._gpu.model import Device, Mig, MigInstance
from ansible_collections.gpufleet.htcondor.plugins.module_utils._inspect.startd_model import (
    BrokenSlotReport,
    GpuId,
    GuardReport,
)
from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure, Problem
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._audit.expectation import parse_expectation
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._audit.fleet import add_up
from lab.made_up_fleet import Host

FINE = ("ok", None, None)


def verdicts(node):
    return [(gpu.state, gpu.stopped_at, gpu.cause and gpu.cause.code) for gpu in node.gpus]


def codes(node):
    return [(finding.severity, finding.code) for finding in node.findings]


def problem(code):
    return Problem(code, "What.", "How.")


@pytest.mark.parametrize(
    ("mishap", "state", "expected"),
    [
        (Host.store_selftest, "ok", [FINE, FINE]),
        (Host.remove_last_gpu, "fault", [FINE, ("lost", "bus", "gpu_missing")]),
        (Host.lose_last_gpu, "fault", [FINE, ("lost", "driver", "gpu_lost")]),
        (Host.crash_discovery, "fault", [("lost", "discovered", "discovery_failed")] * 2),
        (Host.start_without_gpus, "fault", [("lost", "advertised", "startd_stale")] * 2),
        (lambda host: host.store_selftest(failing=1), "fault", [("lost", "tested", "selftest_failed"), FINE]),
        (Host.take_last_gpu_offline, "explained", [FINE, ("explained", "advertised", "gpu_offline")]),
        (Host.close, "explained", [FINE, FINE]),
        (Host.lose_collector, "warning", [FINE, FINE]),
    ],
)
def test_each_gate(host, judge, mishap, state, expected):
    mishap(host)
    node = judge(host, 2)
    assert (node.state, verdicts(node)) == (state, expected)
    assert len(node.findings) == len({finding.code for finding in node.findings})


def test_the_right_count_of_wrong_ids_is_a_fault(host, judge):
    host.ad.detected = host.ad.advertised = [host.ids()[0], GpuId("GPU-0badc0de", None)]
    assert codes(judge(host)) == [("fault", "startd_stale"), ("fault", "unusable_gpu_advertised")]


def test_untested_is_neither_passed_nor_a_finding(host, judge):
    audit = add_up([judge(host)], "now")
    assert (audit.funnel[-1].passed, audit.funnel[-1].unknown, audit.totals["findings"]) == (0, 2, 0)


def test_a_selftest_under_another_driver_does_not_count(host, judge):
    host.store_selftest(failing=1)
    host.gpu.driver.version = "580.65.06"
    node = judge(host)
    assert [gpu.gates["tested"] for gpu in node.gpus] == [None, None]
    assert codes(node) == [("note", "selftest_outdated")]


def test_a_broken_gpu_that_is_offline_is_no_fault(host, judge):
    host.lose_last_gpu()
    host.take_last_gpu_offline()
    node = judge(host)
    assert (node.state, codes(node)) == ("explained", [("note", "gpu_offline"), ("note", "gpu_lost")])


def test_an_offline_id_in_another_spelling_is_reported(host, judge):
    host.startd.configured_offline = [GpuId(host.uuids[0], host.uuids[0])]
    assert (verdicts(judge(host)), codes(judge(host))) == ([FINE, FINE], [("warning", "offline_ignored")])


def test_gpus_turned_off_are_explained_once_the_startd_has_let_go(host, judge):
    host.discovery.source, host.discovery.command, host.discovery.gpus = "disabled", [], []
    assert codes(judge(host)) == [("warning", "disabled_gpus_advertised")]
    host.start_without_gpus()
    assert (judge(host).state, codes(judge(host))) == ("explained", [("note", "gpus_disabled")])


def test_a_stopped_startd_is_a_fault_unless_the_node_is_closed(host, judge):
    host.startd.ad, host.startd.running, host.startd.problems = None, False, [problem("startd_not_running")]
    assert verdicts(judge(host)) == [("lost", "advertised", "startd_not_running")] * 2
    host.close()
    assert judge(host).state == "explained"


def test_a_silent_startd_leaves_its_gpus_unknown(host, judge):
    host.startd.ad, host.startd.problems = None, [problem("startd_silent")]
    assert verdicts(judge(host)) == [("unknown", "advertised", "startd_silent")] * 2


def test_a_broken_configuration_is_a_fault_although_it_hides_the_gpus(host, judge):
    host.startd.ad, host.startd.discovery, host.startd.problems = None, None, [problem("config_invalid")]
    assert verdicts(judge(host)) == [("unknown", "discovered", "config_invalid")] * 2
    assert codes(judge(host)) == [("fault", "config_invalid")]


def test_a_startd_that_the_collector_lacks_offers_nothing(host, judge):
    host.ad.in_collector, host.startd.problems = False, [problem("not_in_collector")]
    assert verdicts(judge(host)) == [("lost", "advertised", "not_in_collector")] * 2


def test_a_gpu_in_a_broken_slot_is_lost_to_that_slot(host, judge):
    broken = problem("slot_broken")
    host.ad.advertised, host.ad.broken_slots = host.ids()[:1], [BrokenSlotReport(broken, host.ids()[1:])]
    host.startd.problems = [broken]
    assert verdicts(judge(host)) == [FINE, ("lost", "advertised", "slot_broken")]
    assert codes(judge(host)) == [("fault", "slot_broken")]


def test_a_startd_without_slots_offers_nothing(host, judge):
    host.ad.advertised, host.startd.problems = [], [problem("startd_no_slots")]
    assert verdicts(judge(host)) == [("lost", "advertised", "startd_no_slots")] * 2


def test_a_gpu_left_out_of_the_slots(host, judge):
    host.ad.advertised = host.ids()[:1]
    assert verdicts(judge(host))[1] == ("lost", "advertised", "gpu_in_no_slot")


def test_the_guard_says_what_went_wrong_at_the_start(host, judge):
    host.start_without_gpus()
    host.ad.guard = GuardReport("failed", Problem("driver_not_loaded", "No module then.", ""))
    assert "No module then." in judge(host).gpus[0].cause.message


def test_advertised_gpus_that_discovery_has_since_lost_are_at_risk(host, judge):
    host.discovery.gpus, host.startd.problems = [], [problem("libcuda_link_missing")]
    assert (verdicts(judge(host)), codes(judge(host))) == ([FINE, FINE], [("warning", "libcuda_link_missing")])


def test_a_card_in_mig_mode_counts_once_and_needs_all_of_its_instances(host, judge):
    slices = [GpuId(f"MIG-{number}", f"MIG-{number}") for number in range(3)]
    host.gpu.devices[1].mig = Mig(True, [MigInstance(gpu.uuid) for gpu in slices])
    host.discovery.gpus = host.ad.detected = host.ad.advertised = [host.ids()[0], *slices]
    totals = add_up([judge(host)], "now").totals
    assert (totals["gpus_advertised"], totals["advertised_ids"]) == (2, 4)
    host.ad.advertised, host.ad.offline = [host.ids()[0], *slices[:2]], slices[2:]
    assert judge(host).gpus[1].state == "explained"
    host.ad.advertised = [host.ids()[0], slices[0]]
    assert judge(host).gpus[1].state == "lost"


def test_another_vendor_is_listed_and_not_judged(host, judge):
    host.gpu.devices.append(Device(vendor="amd", pci_address="0000:90:00.0", pci_id="1002:740f"))
    assert verdicts(judge(host))[2] == ("explained", "driver", "other_vendor")


def test_a_host_without_gpus_needs_no_htcondor(judge):
    host = Host("cpu1", gpus=0)
    host.startd.problems = [problem("htcondor_missing")]
    assert (judge(host).state, judge(host, 1).state) == ("no_gpu", "fault")


def test_expected_ids_find_a_swapped_card(host, judge):
    node = judge(host, f"{host.uuids[0][:12].lower()}, 00000000:3B:00.0")
    assert codes(node) == [("fault", "gpu_missing"), ("warning", "gpu_unexpected")]
    assert node.gpus[-1].pci_address == "0000:3b:00.0"


def test_a_nameless_card_may_be_any_expected_uuid(host, judge):
    host.gpu.devices[1].uuid = None
    assert len(judge(host, host.uuids).gpus) == 2
    assert len(judge(host, [*host.uuids, "GPU-0badc0de"]).gpus) == 3


@pytest.mark.parametrize("value", ["four", -1, 2.5, True, 100000, {"a100": 4}, ["4", "4"]])
def test_a_bad_expectation_names_the_variable(value):
    with pytest.raises(Failure, match="gpufleet_expected_gpus"):
        parse_expectation(value)
