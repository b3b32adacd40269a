"""The audit says who took a GPU out or closed a node, when and why."""

from dataclasses import replace

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._condor.classad import Ad
from ansible_collections.gpufleet.htcondor.plugins.module_utils._health import health_verdict
from ansible_collections.gpufleet.htcondor.plugins.module_utils._health.gpu_record import Outage, remember
from ansible_collections.gpufleet.htcondor.plugins.module_utils._inspect.startd_model import Cordon

THEN, IN_WORDS = 1_790_000_000, "2026-09-21 14:13 UTC"


def take_out_last(host, by):
    host.gpu.devices[-1].serial = "1320921"
    first, last = remember([], host.gpu, 0)
    host.startd.cards = [first, last.with_outage(Outage(by, "it smokes", THEN))]
    host.take_last_gpu_offline()


@pytest.mark.parametrize("fate", [None, "lose_last_gpu", "remove_last_gpu"])
@pytest.mark.parametrize(
    ("by", "states", "code"),
    [
        ("administrator", ("explained", "explained"), "gpu_offline"),
        ("health check", ("fault", "lost"), "gpu_unhealthy"),
    ],
)
def test_a_gpu_that_is_out_shows_who_when_and_why(host, judge, by, states, code, fate):
    uuid = host.uuids[-1]
    take_out_last(host, by)
    if fate:
        getattr(host, fate)()
    node = judge(host, expected=2)
    _first, gpu = node.gpus
    assert ((node.state, gpu.state), gpu.cause.code) == (states, code)
    assert (gpu.uuid, gpu.serial, gpu.offline_by, gpu.offline_since) == (uuid, "1320921", by, THEN)
    assert f"by the {by} on {IN_WORDS}: it smokes" in gpu.cause.message
    assert [found.code for found in node.findings].count(code) == 1


def test_a_remembered_card_is_missed_without_an_expectation(host, judge):
    uuid, host.startd.cards = host.uuids[-1], remember([], host.gpu, 0)
    host.remove_last_gpu()
    gpu = judge(host).gpus[-1]
    assert (gpu.state, gpu.stopped_at, gpu.uuid, gpu.cause.code) == ("lost", "bus", uuid, "gpu_missing")


def test_a_returned_gpu_that_the_startd_holds_back_is_said_to_need_a_restart(host, judge):
    host.take_last_gpu_offline()
    host.startd.configured_offline = []
    assert "needs a restart" in judge(host).gpus[-1].cause.remedy


def test_a_cordon_shows_its_reason_and_time(host, judge):
    host.startd.cordon = Cordon("new fans", THEN)
    node = judge(host)
    assert (node.closed_reason, node.closed_since) == ("new fans", THEN)
    assert f"since {IN_WORDS}: new fans" in node.findings[0].message


def test_a_node_that_takes_no_gpu_jobs_is_a_fault_although_it_advertises_them(host, judge):
    host.startd.health = health_verdict.as_of(None, THEN)
    node = judge(host)
    assert (node.state, node.health, node.findings[0].code) == ("fault", "stale", "closed_to_gpu_jobs")


def test_a_good_verdict_counts_only_if_it_reaches_the_ad():
    good = health_verdict.Verdict("ok", THEN, THEN + 120)
    assert health_verdict.as_advertised(good, Ad(good.ad()), THEN + 30) == good
    assert health_verdict.as_advertised(good, Ad({}), THEN + 30).state == "stale"
    assert health_verdict.as_advertised(replace(good, checked_at=THEN + 29), Ad({}), THEN + 30).state == "ok"
