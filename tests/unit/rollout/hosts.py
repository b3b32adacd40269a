"""Hosts as they report to a pass, and the orders that follow."""

from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._data import from_data
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._rollout import passes
from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._rollout.standing import Standing

NOW = 1_798_200_000
JOB = {"job_id": "41.0", "owner": "alice", "slot": "slot1_1@a", "started_at": NOW - 7200, "gpus": []}


def host(**differences):
    usual = {
        "outcome": "active",
        "kind": "a100",
        "change": "c",
        "now": NOW,
        "running": True,
        "seen_in_pass": 2,
        "jobs": [JOB],
    }
    nothing = dict.fromkeys(("closed_since", "drain_reason", "cordon", "failure", "evicting", "evict_after", "pool"))
    return {**nothing, **usual, **differences}


def done(**differences):
    return host(**{"outcome": "done", "verified": "c", "has_change": True, **differences})


def orders(hosts, budget="2", size=None, elapsed=0, preview=False, hostvars=None, **terms):
    settings = {"gpufleet_wait": 600}
    last = {"number": 2, "began": NOW - elapsed, "limited": bool(size)}
    usual = {"max_unavailable": budget, "terms": terms}
    standings = {name: from_data(Standing, {**usual, **one}) for name, one in hosts.items()}
    outside = [f"outside{number}" for number in range((size or 0) - len(hosts))]
    return passes.next_orders(passes.Fleet(standings, outside, hostvars or {}), last, settings, NOW, preview)


def elsewhere(closed=True, cordoned=False, failure=None):
    return {"closed": closed, "cordoned": cordoned, "failure": failure}
