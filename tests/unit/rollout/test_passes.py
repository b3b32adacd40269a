"""From what hosts report to the orders and the words of a pass."""

import dataclasses

from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._rollout.standing import Standing, after_failure
from ansible_collections.gpufleet.htcondor.tests.unit.rollout.hosts import NOW, done, elsewhere, host, orders


def test_unreachable_cordoned_and_draining_hosts_use_the_budget():
    for other in (
        {"outcome": "unreachable"},
        done(cordon={"since": NOW, "reason": "fans"}),
        done(drain_reason="defrag"),
    ):
        given = orders({"a": host(), "b": host(jobs=[]), "c": done(), "d": other})
        assert given.act == {"b": True}
        assert "Only 2 nodes may be closed" in given.queue["a"]


def test_a_share_is_of_the_whole_fleet_less_the_hosts_without_gpus():
    hosts = {"a": host(pool={}), "b": done(), **{f"cpu{n}": {"outcome": "passed over"} for n in range(10)}}
    assert orders(hosts, "10%", size=40).stats["budget"] == 3
    assert orders({**hosts, "b": done(max_unavailable="1")}, "10%", size=40).stats["budget"] == 1


def test_a_limited_run_counts_the_others_through_the_collector_and_its_own_only_once():
    pool = {"far.example.org": elsewhere(), "b.example.org": elsewhere()}
    hosts = {"a": host(pool=pool), "b": done(machine="b.example.org")}
    assert list(orders(hosts, "2", size=9).act) == ["a"]
    assert orders(hosts, "1", size=9).act == {}
    assert "the collector" in orders({"a": host(), "b": done()}, "5", size=9).queue["a"]
    assert list(orders({"a": host(), "b": done()}, "5").act) == ["a"]


def test_a_failure_halts_from_outside_the_run_too_until_its_node_is_cordoned():
    halted = orders({"a": host(pool={"far": elsewhere(closed=False, failure="It broke.")})}, size=9)
    assert (halted.act, halted.again, halted.stats["halted"]) == ({}, False, True)
    assert "failed on far: It broke." in halted.lines[-1]
    assert orders({"a": host(pool={"far": elsewhere(cordoned=True, failure="It broke.")})}, size=9).act
    assert orders(
        {"a": host(), "b": done(), "c": host(outcome="failed", failure="x", cordon={"since": NOW, "reason": "mine"})}
    ).act


def test_a_run_waits_only_for_nodes_that_it_has_closed_and_only_until_its_time_is_up():
    hosts = {"a": host(closed_since=NOW - 60), "b": host()}
    waiting = orders(hosts, elapsed=595)
    assert (waiting.act, waiting.again, waiting.wait_until) == ({}, True, NOW + 5)
    assert "a is closed since 2026-12-25 11:59 UTC; it waits for job 41.0 of alice" in waiting.lines[1]
    assert waiting.stats["waiting_on"] == {"a": {"closed_since": NOW - 60, "jobs": ["41.0"]}}
    assert not orders(hosts, elapsed=600).again
    assert not orders({"a": host(closed_since=NOW, superseded=True)}).again
    assert orders({"a": host(closed_since=NOW, jobs=[], idle=True)}, elapsed=9999).act == {"a": True}


def test_jobs_are_evicted_only_once_their_time_is_up():
    def acts(**differences):
        return orders({"a": host(closed_since=NOW - 100, **differences)}).act

    assert acts(evict_after=100) == {"a": False}
    assert acts() == acts(evict_after=101) == acts(evict_after=100, evicting=True) == {}
    failed = host(outcome="failed", failure="It broke.")
    assert orders({"a": host(closed_since=NOW - 100, evict_after=1), "b": failed}).act == {}
    assert acts(evict_after=100, drain_reason="defrag") == {}


def test_a_preview_names_every_host_and_orders_nothing():
    hosts = {f"gpu{number:02d}": host() for number in range(30)}
    plan = orders(hosts, preview=True)
    assert (plan.act, plan.again) == ({}, False)
    assert plan.lines[1].startswith("Closing gpu00 as a canary; it waits for job 41.0")
    assert all(name in " ".join(plan.lines) for name in hosts)
    assert "and 9 more." in orders(hosts).lines[2]


def test_a_canary_that_is_lost_during_its_turn_halts_the_run():
    lost = host(outcome="unreachable", failure="It became unreachable while it was being changed.")
    assert orders({"a": lost, "b": host(jobs=[])}, "5").act == {}


def test_a_drain_that_moves_from_node_to_node_leaves_no_more_closures_than_the_budget():
    hosts = {"done": done(), "a": host(closed_since=NOW), "b": host(drain_reason="defrag")}
    assert orders(hosts, "2").act == {"b": False}
    assert orders({**hosts, "c": host(closed_since=NOW)}, "2").act == {}


def test_a_startd_that_someone_has_stopped_is_left_so():
    given = orders({"a": host(running=False, stopped=True, jobs=[]), "b": done()})
    assert (given.act, given.stats["owed"], given.stats["closed"]) == ({}, 1, 1)


def test_backfill_ends_only_on_a_node_whose_turn_has_come():
    lent = host(jobs=[], closed_since=NOW - 60, backfill_due=True, idle=False)
    given = orders({"a": lent, "b": done(), "c": host(closed_since=NOW - 60)})
    assert (given.act, given.due) == ({"a": False}, {"a": True})
    halted = orders({"a": lent, "b": host(outcome="failed", failure="broken")})
    assert (halted.act, halted.again) == ({}, False)


def test_a_dead_node_is_named_and_can_be_declared_known():
    hosts = {"a": host(jobs=[]), "gpu07": {"outcome": "unreachable"}}
    assert "Only 1 node may be closed, and gpu07 is down or unreachable." in orders(hosts, "1").queue["a"]
    assert orders({**hosts, "gpu07": {"outcome": "unreachable", "known_down": True}}, "1").act == {"a": True}
    # One that is back counts like any other.
    assert orders({**hosts, "gpu07": done(known_down=True, drain_reason="defrag")}, "1").act == {}


def test_a_share_of_nothing_closes_no_node():
    assert "lets no node be closed" in orders({"a": host(jobs=[])}, "0%").queue["a"]


def test_a_failure_outside_gpufleet_hosts_halts_too_unless_that_is_another_fleet():
    pool = {"rack1": elsewhere(closed=False, failure="It broke."), "rack2": elsewhere()}
    halted = orders({"a": host(pool=pool)}, "1")
    assert (halted.act, halted.scouts) == ({}, ["a"])
    assert halted.lines[-1].startswith("[halted_elsewhere] No further node is closed, since the change failed on rack1")
    assert orders({"a": host(pool=pool, ignores_other_fleets=True)}, "1").act
    assert orders({"a": host(pool={"rack2": elsewhere()})}, "1").act


def test_new_raw_lines_go_to_an_idle_canary_and_then_to_the_rest_and_close_no_node():
    hosts = {"a": host(owes_lines="x"), "b": host(owes_lines="x", jobs=[]), "c": host(owes_lines="x")}
    first = orders(hosts, "0")
    assert (first.reconfigure, first.act, first.again) == ({"b": True}, {}, True)
    assert first.lines[1] == "Trying the new lines of startd_gpu_config on b as a canary."
    assert list(orders({**hosts, "b": done(has_lines="x")}, "0").reconfigure) == ["a", "c"]
    assert orders(hosts, preview=True).reconfigure == {}


def test_a_node_that_refuses_raw_lines_keeps_them_from_the_nodes_that_would_not_notice():
    def after(line):
        failed = after_failure(Standing(), None, False, [line])
        return orders({"busy": dataclasses.asdict(failed), "idle": host(owes_lines="x", jobs=[])}).reconfigure

    assert after("[policy_harms_jobs] startd_gpu_config, line 1: `PREEMPT = true`. Remedy: Correct it.") == {}
    assert after("[policy_invalid] /etc/condor/config.d/50-own, line 1: `X = 1G`. Remedy: Correct it.") == {
        "idle": True
    }
