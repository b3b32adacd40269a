"""Decides what the mig role has to do on a node."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._mig import declaration, planning
from ...module_utils._mig.driver import PYNVML_MISSING, cards_from_facts
from ...module_utils._mig.record import Record
from ...module_utils._protocol.observation import Observation
from ...module_utils._protocol.step import Step
from ...module_utils._system.errors import Failure, Problem
from .component import CallError, Component, Planning
from .mig_guard import slices_at_risk
from .plan import DRIVER_LINKS, PROGRAMS, PYNVML, RolePlan

_SLICING_MENDS = ("mig_no_instances", "mig_change_pending")
_PYNVML_BROKEN = Problem(
    "pynvml_unavailable",
    "The node's pynvml cannot be imported or cannot load libnvidia-ml.so.1, and MIG is managed through it.",
    "Run `python3 -c 'import pynvml; pynvml.nvmlInit()'` there to see why, and reinstall or remove it.",
)


def plan_mig(
    node: Observation,
    settings: Mapping[str, Any],
    preview: Mapping[str, Any],
    earlier: Mapping[str, RolePlan],
) -> RolePlan:
    """`preview` is gpu_mig's result in check mode, or that of the task that skipped it.

    `earlier` are the plans of the roles before this one.
    """
    if not settings["mig_layout"]:
        return RolePlan(problems=list(node.mig.if_undeclared))
    plan = RolePlan()
    _plan_needs(plan, node, settings)
    if not node.gpu.driver.version:
        return plan
    try:
        summary, problems = _estimate(node, settings) if preview.get("skipped") else _read(preview)
    except Failure as failure:
        # A driver that cannot be asked must not keep its successor out.
        replaced = earlier.get("nvidia_driver", RolePlan()).idle_steps and failure.problems[0].code == "mig_failed"
        (plan.problems if replaced else plan.blockers).extend(failure.problems)
        return plan

    plan.problems += problems
    if summary["to_change"]:
        plan.idle_steps.append(Step(f"mig.layout:{summary['goal']}", f"set the MIG layout: {summary['goal']}"))
        plan.needs_reboot, plan.awaits_reboot = summary["needs_reboot"], summary["awaits_reboot"]
        if plan.needs_reboot:
            plan.problems += slices_at_risk(node, settings["mig_layout"], True, "The reboot")
        faults = node.gpu.problems
        plan.mends_gpus = any(one.code in _SLICING_MENDS and one.device in summary["to_change"] for one in faults)
    elif not summary["recorded"]:
        plan.steps.append("record the MIG layout for the next boot")
    return plan


def _plan_needs(plan: RolePlan, node: Observation, settings: Mapping[str, Any]) -> None:
    plan.needs.append(PROGRAMS)
    source = node.gpu.source
    lacks_pynvml = not node.python.has_pynvml and source != "pynvml"
    if lacks_pynvml and not settings["gpufleet_install_packages"]:
        plan.blockers.append(PYNVML_MISSING)
    elif lacks_pynvml:
        plan.needs.append(PYNVML)
    elif source == "nvidia-smi" and node.driver_links.done:
        plan.blockers.append(_PYNVML_BROKEN)
    elif source == "nvidia-smi":
        plan.needs.append(DRIVER_LINKS)


def _read(preview: Mapping[str, Any]) -> tuple[Mapping[str, Any], list[Problem]]:
    problems = [Problem(**problem) for problem in preview.get("problems", [])]
    if "plan" in preview:
        return preview["plan"], problems
    unexpected = Problem(
        "mig_failed", f"gpu_mig failed: {preview.get('msg')}", "Run with -vvv, and report it as a bug."
    )
    raise Failure(*(problems or [unexpected]))


def _estimate(node: Observation, settings: Mapping[str, Any]) -> tuple[Mapping[str, Any], list[Problem]]:
    """From nvidia-smi's facts, so that check mode names the cost on a node that has no pynvml yet."""
    found = planning.plan(declaration.parse(settings["mig_layout"]), cards_from_facts(node.gpu), Record(), None)
    return {**found.summary(), "recorded": True}, [one for one in found.problems if one.code != "mig_unchecked"]


def _plan(planning: Planning) -> RolePlan:
    node, layout = planning.node, planning.settings["mig_layout"]
    can_ask = layout and node.gpu.source == "pynvml"
    try:
        preview = planning.preview("gpu_mig", {"layout": layout}) if can_ask else {"skipped": True}
    except CallError as error:
        preview = error.answer  # the plan turns its problems into blockers
    return plan_mig(node, planning.settings, preview, planning.earlier)


COMPONENT = Component("mig", _plan, rules=lambda values: declaration.broken_entries("mig_layout", values["mig_layout"]))
