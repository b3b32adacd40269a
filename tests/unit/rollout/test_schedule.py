"""Forecasts, deadlines, windows and groups, from what hosts report to the orders and the words of a pass."""

from datetime import datetime

import pytest

from ansible_collections.gpufleet.htcondor.plugins.module_utils._system.errors import Failure
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.variables import check_variables
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.window import read_window
from ansible_collections.gpufleet.htcondor.tests.unit.rollout.hosts import JOB, NOW, done, elsewhere, host, orders

HOUR = 3600
# NOW is Friday 2026-12-25 12:00 UTC, and the job is two hours old.
TOMORROW = "2026-12-26 12:00"


def limited(hours=10, **differences):
    return host(**{"has_limits": True, "limits": {JOB["slot"]: hours * HOUR}, "gpus": 2, "free_gpus": 1, **differences})


def text(given):
    return "\n".join(given.lines)


def at(moment):
    return datetime.fromisoformat(moment).timestamp()


def test_the_forecast_of_closed_nodes_is_the_last_limit_and_names_its_job():
    given = orders({"a": limited(closed_since=NOW)})
    assert given.stats["ends_by"] == "2026-12-25T20:30:00Z"
    assert "Forecast: the rollout ends by 2026-12-25 20:30 UTC" in text(given)
    assert "job 41.0 of alice on slot1_1@a, running since 2026-12-25 10:00 UTC, until 2026-12-25 20:00 UTC" in text(
        given
    )
    assert "estimate" not in text(given)


def test_a_queued_node_may_yet_start_a_long_job():
    given = orders({"a": limited(closed_since=NOW), "b": limited()}, "1")
    assert given.stats["ends_by"] > "2026-12-26T06:00"
    assert "That is an estimate" in text(given)


def test_a_window_moves_the_forecast():
    given = orders({"a": limited(closed_since=NOW)}, window="Mon 08:00-16:00")
    assert given.stats["ends_by"] == "2026-12-28T08:30:00Z"


@pytest.mark.parametrize(
    ("hosts", "cause"),
    [
        ({"a": host(has_limits=True)}, "job 41.0 of alice on slot1_1@a, running since 2026-12-25 10:00 UTC, with no"),
        ({"a": limited(closed_since=NOW), "b": limited(has_limits=False)}, "without a time limit on b"),
    ],
)
def test_without_limits_no_date_is_invented(hosts, cause):
    given = orders(hosts, "1")
    assert given.stats["ends_by"] is None
    assert cause in text(given)


def test_an_eviction_bounds_a_job_without_a_limit():
    assert orders({"a": host(closed_since=NOW, evict_after=HOUR)}).stats["ends_by"] == "2026-12-25T13:30:00Z"


@pytest.mark.parametrize("other", [host(outcome="failed", failure="It broke."), {"outcome": "unreachable"}])
def test_a_rollout_that_cannot_go_on_has_no_forecast_and_keeps_no_job_out(other):
    given = orders({"a": limited(deadline=[NOW + 5, NOW + 9]), "b": other}, "1", deadline=TOMORROW)
    assert (given.stats["ends_by"], given.deadline, list(given.queued)) == (None, [], ["a"])


def test_a_deadline_is_told_once_to_each_node_early_enough_for_all_the_work():
    hosts = {"a": limited(closed_since=NOW), "b": limited(), "c": limited(), "d": done()}
    given = orders(hosts, "1", deadline=TOMORROW)
    assert given.deadline == [NOW + 22.5 * HOUR, NOW + 24 * HOUR]
    assert (given.act, list(given.queued), "Warning" in text(given)) == ({"a": False}, ["b", "c"], False)
    again = orders({name: {**one, "deadline": given.deadline} for name, one in hosts.items()}, "1", deadline=TOMORROW)
    assert (again.act, again.queued) == ({}, {})


def test_a_deadline_that_cannot_be_met_names_the_jobs_and_evicts_nothing():
    given = orders({"a": limited(72, closed_since=NOW)}, deadline=TOMORROW, preview=True)
    assert "[deadline_at_risk] The deadline can be met only if these jobs end early: job 41.0 of alice" in text(given)
    assert "Too little time" in text(orders({"a": limited()}, deadline=TOMORROW, window="Mon 08:00-16:00"))
    passed = orders({"a": limited()}, deadline="2026-12-24")
    assert ("[deadline_missed]" in text(passed), passed.deadline, list(passed.act)) == (True, [], ["a"])


def test_a_node_that_fills_is_told_when_its_turn_has_come_or_only_fillers_are_left():
    filling = {"closed_since": NOW, "filling": True, "fill_gap": []}
    assert orders({"a": limited(**filling)}, fill=True).act == {}
    assert orders({"a": limited(**filling, fill_outdated=True)}, fill=True).act == {"a": False}
    due = orders({"a": limited(**filling, jobs=[])}, fill=True)
    assert (due.act, due.due) == ({"a": False}, {"a": True})


def test_nodes_that_filled_under_a_budget_of_gpus_are_reopened_by_a_run_without_it():
    hosts = {name: limited(closed_since=NOW, filling=True, fill_gap=[]) for name in "abc"}
    given = orders({**hosts, "d": done()}, "1")
    assert (len(given.queued), given.stats["closed"], given.stats["queued"]) == (2, 1, 2)


def test_no_job_is_evicted_outside_the_window():
    overdue = {"a": limited(closed_since=NOW - 100, evict_after=1)}
    assert orders(overdue, window="Fri 08:00-16:00").act == {"a": False}
    assert orders(overdue, window="Sat 08:00-16:00").act == {}


def test_the_budget_holds_for_each_rack_with_the_nodes_outside_the_run():
    racks = {"a1": "A", "a2": "a", "b1": 7, "b2": "7", "proof": "c", "outside0": "7"}
    hostvars = {name: {"rack": rack} for name, rack in racks.items()}
    hosts = {**{name: host(pool={}) for name in ("a1", "a2", "b1", "b2")}, "proof": done()}
    given = orders(hosts, "1", size=6, hostvars=hostvars, budget_by="rack")
    assert list(given.act) == ["a1", "b1"]
    assert "Only 1 node with rack a may be closed" in given.queue["a2"]
    for machine, closed in (("outside0.example.org", ["a1"]), ("stranger", [])):
        hosts["a1"] = host(pool={machine: elsewhere()})
        assert list(orders(hosts, "1", size=6, hostvars=hostvars, budget_by="rack").act) == closed


def test_a_host_without_a_rack_is_named():
    hosts = {"a": host(), "b": host(), "cpu": {"outcome": "passed over"}}
    with pytest.raises(Failure, match=r"not set to one value for b\."):
        orders(hosts, hostvars={"a": {"rack": 1}, "b": {"rack": " "}, "cpu": {}}, budget_by="rack")


def test_hosts_must_agree_on_the_window():
    with pytest.raises(Failure, match="gpufleet_window is unset on a and 'Mon 08:00-09:00' on b"):
        orders({"a": host(), "b": host(terms={"window": "Mon 08:00-09:00"})})


@pytest.mark.parametrize(
    "typed",
    [
        "Mon-Thu 08:00-16:00 Europe/Berlin",
        " monday - thursday,  8:00 - 16:00  europe/berlin\n",
        "Mon\u2013Thu 08:00\u201316:00 Europe/Berlin",
        "Mo, Tu, Wed Thurs 08:00-16:00 Europe/Berlin",
    ],
)
def test_a_window_means_the_same_however_it_is_typed(typed):
    assert str(read_window(typed)) == "Mon, Tue, Wed, Thu from 08:00 to 16:00, Europe/Berlin"


def test_a_window_passes_midnight_and_follows_the_clocks():
    window = read_window("Sat 22:00-06:00 Europe/Berlin")
    spans = window.spans(at("2027-03-20T00:00Z"), at("2027-03-29T00:00Z"))
    assert spans == [
        (at("2027-03-20T21:00Z"), at("2027-03-21T05:00Z")),
        (at("2027-03-27T21:00Z"), at("2027-03-28T04:00Z")),
    ]
    assert window.next_gap(spans[0][0]) == window.next_gap(spans[0][1] + 1) == [spans[0][1], spans[1][0]]
    assert window.shifted(spans[1][1], -8 * HOUR) == spans[0][1] - HOUR
    assert read_window("00:00-24:00").next_gap(NOW) == []


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        *(
            ({"gpufleet_window": typed}, "like Mon-Thu 08:00-16:00")
            for typed in (
                "Mon 8-16",
                "T 08:00-09:00",
                "Mon- 08:00-09:00",
                "08:00-08:00",
                "08:00-25:00",
                "8:00-9:00 Mars",
            )
        ),
        ({"gpufleet_deadline": "Friday", "startd_gpu_runtime_max": "7d"}, "like 2027-01-12T08:00Z"),
        ({"gpufleet_deadline": TOMORROW}, "no time limit is enforced"),
        ({"gpufleet_fill": True, "startd_gpu_interactive_runtime_max": "1h"}, "no time limit is enforced"),
        ({"gpufleet_max_idle_gpus": "-1"}, "like 80 or 5%"),
        ({"gpufleet_budget_by": "rack 7"}, "like rack"),
    ],
)
def test_what_cannot_be_read_or_kept_is_refused(variables, said):
    with pytest.raises(Failure, match=said):
        check_variables(variables, variables.get)
