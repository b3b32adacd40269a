"""Joins the roles' plans into one course of action for a node, and puts it into words."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..module_utils._node import config_files
from ..module_utils._node.cost import NONE, RESTART
from ..module_utils._system.clock import utc
from ..module_utils._system.errors import Problem
from ._plans import reboot_obstacle
from ._platform_support import release_problem
from ._rollout.progress import describe_job
from ._rollout.standing import still_owed
from ._variable_fingerprint import variable_fingerprint

REBOOT = "reboot"
_MOST_JOBS_NAMED = 8
_NO_STARTD: dict[str, Any] = {key: [] for key in ("changes", "foreign_changes", "problems", "advertised", "expected")}
_WITHOUT_HTCONDOR = {"nvidia_driver"}


@dataclass
class Course:
    """What the roles declare together. `pass_over` is the line for a host that is left alone."""

    pass_over: str | None = None
    blockers: str = ""
    roles_to_prepare: list[str] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)
    can_rehearse: bool = True
    problems: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    roles_for_idle_node: list[str] = field(default_factory=list)
    declaration: dict[str, Any] = field(default_factory=dict)
    needs_htcondor: bool = True
    # Nodes of one kind stand in for each other as canaries.
    kind: str = ""
    needs_reboot: bool = False
    # The next step on the idle node is a reboot.
    reboots_next: bool = False
    # What takes a reboot that is not allowed. A parked node can go no further without it.
    owed: list[str] = field(default_factory=list)
    parked: bool = False
    may_reboot: bool = False
    # Unverified work is on the node. Whatever could fail must wait for its turn, where a failure undoes that work.
    resumes: bool = False
    evict_after: int | None = None


def plan_course(
    node: Mapping[str, Any], plans: Mapping[str, Mapping[str, Any]], gpus_only: bool, settings: Mapping[str, Any]
) -> Course:
    vendors = {device["vendor"] for device in node["gpu"]["devices"]}
    # A node that we have set up and whose GPUs are gone is a fault, not a host without GPUs.
    if gpus_only and "nvidia" not in vendors and config_files.STARTD not in node["files"]:
        others = f" (only {', '.join(sorted(vendors))})" if vendors else ""
        return Course(pass_over=f"Passed over: this host has no NVIDIA GPU{others}.")

    # A node that an earlier release has set up can still be looked after.
    too_old = None if config_files.STARTD in node["files"] else release_problem(node["platform"])
    if too_old:
        return Course(blockers=str(too_old))

    mends_gpus = any(plan["mends_gpus"] for plan in plans.values())
    kinds = ("blockers",) if mends_gpus else ("blockers", "gpu_blockers")
    blockers = [Problem(**blocker) for plan in plans.values() for kind in kinds for blocker in plan[kind]]
    needs_htcondor = not plans or not set(plans) <= _WITHOUT_HTCONDOR
    if not node["htcondor"] and "htcondor" not in plans and needs_htcondor:
        blockers.append(Problem("htcondor_missing", "HTCondor is not installed.", "Apply the htcondor role first."))

    # Only HTCondor can show that a node is idle.
    obstacle = reboot_obstacle(node, settings) if node["htcondor"] or needs_htcondor else "by hand"
    withheld = {role: plan for role, plan in plans.items() if plan["needs_reboot"] and obstacle}
    idle_steps: dict[str, list[str]] = {
        role: [] if role in withheld else plan["idle_steps"] for role, plan in plans.items()
    }
    busy_roles = [role for role, steps in idle_steps.items() if steps]
    owed = [f"reboot, to {step} ({obstacle})" for plan in withheld.values() for step in plan["idle_steps"]]
    half_done = node["idle_work"] and any(plan["awaits_reboot"] for plan in withheld.values())
    parked = bool(owed) and (half_done or node["gpu"]["status"] == "unavailable") and not node["undoing"]
    resumes = (node["idle_work"] or node["undoing"]) and not parked
    return Course(
        needs_htcondor=needs_htcondor,
        kind=_kind(node["gpu"]),
        needs_reboot=any(plan["needs_reboot"] and (plan["steps"] or plan["idle_steps"]) for plan in plans.values()),
        reboots_next=bool(busy_roles) and plans[busy_roles[0]]["awaits_reboot"],
        owed=owed,
        parked=parked,
        resumes=resumes,
        may_reboot=not obstacle,
        evict_after=_evict_after(settings),
        blockers="\n".join(map(str, blockers)),
        roles_to_prepare=[role for role, plan in plans.items() if plan["steps"]],
        steps=[step for plan in plans.values() for step in plan["steps"]],
        can_rehearse=not mends_gpus and not resumes,
        problems=[problem for plan in plans.values() for problem in plan["problems"]],
        notes=[f"Note: {note}" for plan in plans.values() for note in plan["notes"]],
        roles_for_idle_node=busy_roles,
        declaration={
            # ansible-core 2.16 turns a templated null into empty text.
            "files": {name: text or None for plan in plans.values() for name, text in plan.get("files", {}).items()},
            "attributes": {name: value for plan in plans.values() for name, value in plan["attributes"].items()},
            "idle_steps": idle_steps,
            "declared": variable_fingerprint(settings),
            "selftest": {
                "enabled": settings["gpufleet_selftest"],
                "user": settings["selftest_user"],
                "timeout": settings["selftest_timeout"],
            },
        },
    )


def plan_removal(settings: Mapping[str, Any]) -> Course:
    """The node itself says what there is to remove."""
    return Course(evict_after=_evict_after(settings))


def _evict_after(settings: Mapping[str, Any]) -> int | None:
    return None if settings["gpufleet_evict_after"] == "never" else int(settings["gpufleet_evict_after"])


def _kind(gpu: Mapping[str, Any]) -> str:
    ids = sorted({device["pci_id"] for device in gpu["devices"] if device["pci_id"] and device["vendor"] == "nvidia"})
    return " ".join([*ids, *["nvswitch"] * bool(gpu["nvswitches"])])


def describe_plan(course: Mapping[str, Any], assessed: Mapping[str, Any]) -> list[str]:
    """What a run is about to do. `assessed` is startd_config's result in check mode."""
    plan = assessed["plan"]
    if plan is None:
        idle_steps = [step for steps in course["declaration"]["idle_steps"].values() for step in steps]
        steps = [*course["steps"], *idle_steps, *["configure and start the startd"] * course["needs_htcondor"]]
        cost = REBOOT if course["needs_reboot"] else RESTART if course["needs_htcondor"] else NONE
        head = f"Cost: {cost}. Jobs to wait for: 0."
        return [head, *_bullets(steps), *_not_done(course), *course["notes"], *_warnings(course["problems"])]
    steps = [*course["steps"], *(change["what"] for change in plan["changes"])]
    if assessed["diff"] and not plan["changes"]:
        steps.append("rewrite files without changing a value")
    if plan["closed"] and plan["cost"] != RESTART and not plan["foreign_changes"]:
        steps.append("reopen the node")
    waits = plan["cost"] == RESTART and not course["parked"]
    cost = REBOOT if course["needs_reboot"] else plan["cost"]
    head = f"Cost: {cost}. Jobs to wait for: {len(plan['jobs']) if waits else 0}."
    return [
        head if steps or course["owed"] else f"{head} Nothing to change.",
        *_bullets(steps),
        *_slots(plan.get("slots")),
        *_not_done(course),
        *(_obstacles(plan) if waits else []),
        *course["notes"],
        *_warnings([*course["problems"], *plan["problems"]]),
    ]


def describe_result(
    course: Mapping[str, Any], plan: Mapping[str, Any] | None, standing: Mapping[str, Any], turn: str | None
) -> dict[str, Any]:
    """How a run leaves a node: the value of maintenance_result. `turn` is what a queued node waits for."""
    # The standing is newer than the plan.
    plan = {
        **(plan or _NO_STARTD),
        "jobs": standing.get("jobs", []),
        "drain_reason": standing.get("drain_reason"),
        "closed": bool(standing.get("closed_since")),
    }
    cordon = standing.get("cordon")
    owed = still_owed(course, plan)
    if owed:
        state = "closed to new jobs" if plan["closed"] or cordon else "open"
        lines = [f"Still owed; the node stays {state}:", *_bullets(owed), *(_obstacles(plan) if plan["closed"] else [])]
        lines += ["Someone has stopped the startd. Start it, or run with maintenance_restart=true."] * bool(
            standing.get("stopped")
        )
        lines += ["Meanwhile its free GPUs take backfill jobs."] if standing.get("backfilling") else []
        lines += ["A later run has taken the node over."] if standing.get("superseded") else []
        lines += [f"Waiting for {turn}."] if turn and not plan["closed"] else []
    elif not standing.get("running"):
        lines = ["Done."]
    else:
        count = len(plan["advertised"])
        lines = [f"Done. The startd advertises {count} GPU{'s' * (count != 1)}.", *_bullets(plan["advertised"])]
    if plan["drain_reason"] and not (owed and plan["closed"]):
        lines.append(f"It takes no new jobs during someone else's drain ({plan['drain_reason']}).")
    if cordon:
        lines.append(f"An administrator's cordon stays, since {utc(cordon['since'])}: {cordon['reason']}")
    problems = [*course["problems"], *plan["problems"]]
    shared = {key: plan[key] for key in ("jobs", "advertised", "expected")}
    return {
        "owed": owed,
        "closed": plan["closed"] or bool(cordon),
        **shared,
        "problems": problems,
        "summary": lines + course["notes"] + _warnings(problems),
    }


def _obstacles(plan: Mapping[str, Any]) -> list[str]:
    lines = [f"Waiting for {describe_job(job)}." for job in plan["jobs"][:_MOST_JOBS_NAMED]]
    if len(plan["jobs"]) > _MOST_JOBS_NAMED:
        lines.append(f"Waiting for {len(plan['jobs']) - _MOST_JOBS_NAMED} more.")
    if plan["drain_reason"]:
        lines.append(f"Waiting for someone else's drain ({plan['drain_reason']}), which a restart would cancel.")
    return lines


def _slots(slots: Mapping[str, Sequence[str]] | None) -> list[str]:
    if not slots:
        return []
    return ["Slots before:", *_bullets(slots["before"] or ["none"]), "Slots after:", *_bullets(slots["after"])]


def _not_done(course: Mapping[str, Any]) -> list[str]:
    return [f"Left owed: {what}." for what in course["owed"]]


def _bullets(items: Sequence[str]) -> list[str]:
    return [f"- {item}" for item in items]


def _warnings(problems: Sequence[Mapping[str, Any]]) -> list[str]:
    return list(dict.fromkeys(f"Warning: {Problem(**problem)}" for problem in problems))
