"""Decides what is done for single cards: their checks, their proof, and the cheapest repair."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ...module_utils._health.care_settings import CareSettings
from ...module_utils._protocol.declaration import SelftestSettings
from ...module_utils._protocol.step import Step
from ...module_utils._repair.common_cause import MANY_FAILED
from ...module_utils._repair.needs import BURNING_IN, PROVE, REVIEW, Need, Seen
from ...module_utils._repair.repair_rules import REBOOT, RELOAD, RESET
from ...module_utils._system.errors import Problem
from .._data import from_data
from .._settings.health_checks import broken_checks, declared_checks
from .component import Component, Planning, Settings
from .mig_guard import slices_at_risk
from .plan import PROGRAMS, RolePlan, reboot_obstacle
from .startd_gpu import StartdGpuPlan

_NAME, REPAIR, BURN_IN, METRICS_DIR = "gpu_care", "gpufleet_repair", "gpufleet_burn_in", "startd_gpu_metrics_dir"
_WORDS = {
    PROVE: "test GPU {}",
    BURNING_IN: "finish the burn-in of GPU {}",
    REVIEW: "test GPU {} after the reboot",
    RESET: "reset and test GPU {}",
    RELOAD: "reload the driver for GPU {}",
    REBOOT: "reboot for GPU {}",
}


@dataclass
class GpuCarePlan(RolePlan):
    work: dict[str, Any] = field(default_factory=dict)


def _plan(given: Planning) -> GpuCarePlan:
    seen = from_data(Seen, given.node.components.get(_NAME, {}))
    plan = GpuCarePlan(work={"settings": None, "now": [], "in_turn": []})
    plan.work["services"] = given.settings["nvidia_driver_services"] or []
    wanted = _wanted_settings(given, seen.settings)
    if wanted != seen.settings:
        plan.work["settings"] = asdict(wanted)
        plan.steps.append("tell the node how to check, test and report on its GPUs")
    if wanted.metrics_dir not in (None, seen.settings.metrics_dir) and not seen.has_metrics_dir:
        plan.blockers.append(_no_metrics_dir(str(wanted.metrics_dir)))
    for need in seen.needs:
        _plan_card(plan, given, need, seen)
    if wanted.burn_in or wanted.checks or plan.work["now"] or plan.idle_steps:
        plan.needs.append(PROGRAMS)
    # A reboot is put off for the steps that may make it needless.
    plan.awaits_reboot = plan.needs_reboot and not plan.work["in_turn"]
    plan.mends_gpus = bool(plan.work["now"] or plan.idle_steps)
    return plan


def _wanted_settings(given: Planning, stored: CareSettings) -> CareSettings:
    settings, role = given.settings, given.earlier.get("startd_gpu")
    selftest = SelftestSettings(settings["gpufleet_selftest"], settings["selftest_user"], settings["selftest_timeout"])
    proving = replace(stored, selftest=selftest, burn_in=settings[BURN_IN] or 0)
    if not isinstance(role, StartdGpuPlan):
        return proving if settings[REPAIR] else stored
    # With no health check, the file would only grow old.
    metrics_dir = settings[METRICS_DIR] if role.health_period else None
    return replace(
        proving,
        checks=declared_checks(settings),
        metrics_dir=metrics_dir,
        counts_idle_time=bool(metrics_dir or role.policy.idle_limit),
        excluded=role.policy.excluded,
    )


def _no_metrics_dir(folder: str) -> Problem:
    remedy = "Install node_exporter first, and give the folder that it has as --collector.textfile.directory."
    return Problem("bad_variable", f"{METRICS_DIR} is {folder}, which is no folder on this node.", remedy)


def _plan_card(plan: GpuCarePlan, given: Planning, need: Need, seen: Seen) -> None:
    what, in_turn = _WORDS[need.step].format(need.pci_address), given.node.idle_work
    is_local = need.alone or need.step in (PROVE, REVIEW)
    if need.step == BURNING_IN:
        plan.postponed.append(f"{what}, which then returns by itself")
    elif need.step == PROVE and (in_turn or given.node.gpu.status == "unavailable"):
        # The node sees to it when it reopens, or once the driver works.
        plan.postponed.append(what)
    elif objections := _objections(given, need, seen):
        plan.problems += objections
        plan.postponed.append(f"{what} (see the warning)")
    elif need.step == REBOOT and (obstacle := reboot_obstacle(given.node, given.settings)):
        plan.postponed.append(f"{what} ({obstacle})")
    elif is_local and need.held:
        plan.postponed.append(f"{what}, once its job has ended")
    elif is_local and not in_turn:
        plan.steps.append(what)
        plan.work["now"].append(need.uuid)
    else:
        plan.idle_steps.append(Step(f"{_NAME}.repair", what))
        plan.needs_reboot |= need.step == REBOOT
        plan.work["in_turn"] += [] if need.step == REBOOT else [need.uuid]


def _objections(given: Planning, need: Need, seen: Seen) -> list[Problem]:
    if need.step in (PROVE, REVIEW):
        return []
    at_risk = slices_at_risk(given.node, given.settings["mig_layout"], "mig" in given.roles, "The repair")
    lost = [problem for problem in at_risk if need.step != RESET or problem.device == need.pci_address]
    danger = seen.reboot_danger if need.step == REBOOT else None
    return [*filter(None, (need.objection, danger)), *lost]


def _observe(settings: Settings) -> dict[str, Any]:
    ask_pool = MANY_FAILED not in (settings["gpufleet_accept"] or ())
    return {"repair": settings[REPAIR], "ask_pool": ask_pool, "metrics_dir": settings[METRICS_DIR]}


COMPONENT = Component(_NAME, _plan, _observe, rules=broken_checks, needs_htcondor=False, is_role=False)
