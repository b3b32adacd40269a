"""What each host tells the rollout about itself: a small fact, since one task reads those of the whole fleet."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._node.cost import RESTART
from .choice import Node

# A host is active until it has one of the other outcomes.
ACTIVE, DONE, OWED, FAILED, PASSED_OVER, UNREACHABLE = "active", "done", "owed", "failed", "passed over", "unreachable"
_GATE_SHUT = "closed_to_gpu_jobs"
# With these the pool does not have the node's GPUs, although the run has done what it can.
_STILL_OWED = {
    "collector_unreachable": "confirm that the collector lists the node",
    "not_in_collector": "get into the collector",
    "firewall_closed": "let the pool through the firewall",
    "gpus_differ": "advertise the GPUs that the node has",
    _GATE_SHUT: "pass the health check",
    "mig_index_unsafe": "apply the MIG layout",
}


def still_owed(course: Mapping[str, Any], plan: Mapping[str, Any]) -> list[str]:
    owed = [
        *course["owed"],
        *course["steps"],
        *(change["what"] for change in (*plan["changes"], *plan["foreign_changes"])),
    ]
    owed += ["reopen the node"] if plan["closed"] else []
    # The roles saw the node's health before any restart.
    problems = [*plan["problems"], *(found for found in course["problems"] if found["code"] != _GATE_SHUT)]
    return owed + [_STILL_OWED[problem["code"]] for problem in problems if problem["code"] in _STILL_OWED]


def standing_of(course: Mapping[str, Any], plan: Mapping[str, Any] | None) -> dict[str, Any]:
    """From what the node's last step has reported."""
    if course["pass_over"]:
        return {"outcome": PASSED_OVER}
    if not plan:
        # Only in check mode is HTCondor yet to be installed.
        return {
            "outcome": ACTIVE if course["needs_htcondor"] else OWED if course["owed"] or course["steps"] else DONE,
            "new": True,
        }
    owes = plan["cost"] == RESTART and not course["parked"] and not plan["status"]["stopped"]
    return {
        **plan["status"],
        "outcome": ACTIVE if owes else OWED if still_owed(course, plan) else DONE,
        # A collector that is down, say, is no doubt about the change.
        "has_change": plan["cost"] != RESTART
        and not course["owed"]
        and not plan["closed"]
        and all(found["code"] != _GATE_SHUT for found in plan["problems"]),
        "kind": course["kind"],
        "change": plan["change"],
    }


def as_node(name: str, standing: Mapping[str, Any], in_this_pass: bool) -> Node:
    """A host of which nothing is known counts as closed."""
    get = standing.get
    closed = bool(get("closed_since") or get("cordon") or get("drain_reason"))
    serves = get("running") and not get("no_slots")
    return Node(
        name=name,
        kind=get("kind", ""),
        change=get("change", ""),
        owes=in_this_pass and standing["outcome"] == ACTIVE and not get("superseded") and not get("stopped"),
        unavailable=closed or not serves or standing["outcome"] == UNREACHABLE or bool(get("superseded")),
        in_maintenance=bool(get("closed_since")),
        new=bool(get("new")),
        committed=bool(get("work_begun") or get("new")),
        draining=bool(get("drain_reason")),
        job_ages=tuple(get("now", 0) - (job["started_at"] or get("now")) for job in get("jobs", ())),
        # An administrator who cordons a failed node has taken it in hand.
        failed=bool(get("failure")) and not get("cordon"),
        vouches_for=get("verified") if get("has_change") and not get("failure") else None,
    )


def after_turn(
    standing: Mapping[str, Any], course: Mapping[str, Any], plan: Mapping[str, Any], closed: bool, worked: bool
) -> dict[str, Any]:
    """A node that was ready and is still not done would only be tried again in vain."""
    if not closed:
        return {**standing, "outcome": OWED, "superseded": True}
    if not worked:
        return {**standing, "closed_since": standing.get("closed_since") or standing["now"]}
    now = {**standing, **standing_of(course, plan)}
    return {**now, "outcome": OWED} if now["outcome"] == ACTIVE and standing.get("idle") else now
