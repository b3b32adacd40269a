"""Decides what the gpu_settings role has to do on a node, and whether that must wait for the node's turn."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils._condor.config import Config
from ...module_utils._condor.discovery import sharing
from ...module_utils._gpu_settings import declaration, planning
from ...module_utils._gpu_settings.declaration import Rule, variable
from ...module_utils._gpu_settings.model import COMPUTE, ECC, EXCLUSIVE, PROHIBITED, TITLES, Seen, Values
from ...module_utils._mig import declaration as mig_declaration
from ...module_utils._mig.driver import cards_from_facts
from ...module_utils._mig.planning import rules_in_force
from ...module_utils._protocol.step import Step
from ...module_utils._system.errors import Failure, Problem
from ...module_utils._system.files import digest
from .._data import from_data
from .._policy.discovery import resulting_arguments
from .._policy.plan import can_share
from .component import Broken, Component, Planning, Settings
from .mig_guard import slices_at_risk
from .plan import DRIVER_LINKS, PROGRAMS, PYNVML, RolePlan, reboot_obstacle

_NAME = "gpu_settings"
_UNCHECKED = Problem(
    "gpu_settings_unchecked",
    "The GPUs' settings cannot be checked or made until the driver answers through pynvml.",
    "None needed if this run installs them. Otherwise mend the driver, and run again.",
)
_NO_PYNVML = Problem(
    "pynvml_unavailable",
    "The node's Python has no pynvml that works, and the GPUs' settings are made through it.",
    "Turn gpufleet_install_packages on, or see what `python3 -c 'import pynvml; pynvml.nvmlInit()'` says there.",
)


@dataclass
class GpuSettingsPlan(RolePlan):
    # The role's variables, from which the node plans again under its lock.
    work: dict[str, Any] = field(default_factory=dict)


def _plan(given: Planning) -> GpuSettingsPlan:
    node, settings = given.node, given.settings
    rules, seen = declaration.parse(settings), from_data(Seen, node.components.get(_NAME, {}))
    if not rules and not seen.record:
        return GpuSettingsPlan()
    work = {variable(setting): settings[variable(setting)] for setting in TITLES}
    plan = GpuSettingsPlan(needs=[PROGRAMS], work=work)
    if not seen.cards:
        _plan_to_reach_nvml(plan, given, seen)
        return plan
    try:
        found = planning.plan(rules, _after_mig(seen, given))
    except Failure as failure:
        plan.blockers += failure.problems
        return plan
    plan.problems += found.warnings
    if any(target.changes.get(COMPUTE) == EXCLUSIVE for target in found.targets):
        plan.blockers += _sharing_problems(given)
    plan.mends_gpus = any(
        COMPUTE in target.changes and target.card.values[COMPUTE] == PROHIBITED for target in found.targets
    )
    _plan_steps(plan, given, seen, found, _step_id(rules))
    return plan


def _sharing_problems(given: Planning) -> Iterator[Problem]:
    """Discovery's arguments can share GPUs without startd_gpu_share."""
    node, settings = given.node, given.settings
    site = Config(node.htcondor.site_settings.values() if node.htcondor else ())
    jobs = sharing(resulting_arguments(site, settings)).jobs
    if jobs > 1 and can_share(node, settings):
        yield Problem(
            "gpu_not_shareable",
            f"Discovery's -repeat or -divide puts {jobs} jobs on each GPU. With {EXCLUSIVE} all but one would fail.",
            f"Unset {variable(COMPUTE)}, or take that argument out of the site's lines and startd_gpu_discovery_args.",
        )


def _plan_to_reach_nvml(plan: RolePlan, given: Planning, seen: Seen) -> None:
    node = given.node
    if node.gpu.source == "pynvml" and seen.silent:
        plan.problems += planning.plan([], seen).warnings
        return
    plan.problems.append(_UNCHECKED)
    if not node.python.has_pynvml and given.settings["gpufleet_install_packages"]:
        plan.needs.append(PYNVML)
    elif not node.python.has_pynvml or (node.gpu.source == "nvidia-smi" and node.driver_links.done):
        plan.blockers.append(_NO_PYNVML)
    elif node.gpu.source == "nvidia-smi":
        plan.needs.append(DRIVER_LINKS)


def _plan_steps(plan: RolePlan, given: Planning, seen: Seen, found: planning.Plan, step_id: str) -> None:
    """All the settings go together, so that a rollback undoes them together."""
    changes = _describe(target.changes for target in found.targets)
    is_due = changes or found.record != seen.record or seen.has_unit != bool(found.record)
    text = changes or "record the GPUs' settings for the next boot"
    at_reboot = _describe({ECC: target.goal[ECC]} for target in found.targets if target.needs_reboot)
    obstacle = reboot_obstacle(given.node, given.settings) if given.node.htcondor else "by hand"
    if at_reboot:
        layout, applies = given.settings["mig_layout"], "mig" in given.roles
        plan.problems += slices_at_risk(given.node, layout, applies, "The reboot for the ECC mode")

    if at_reboot and not (is_due and obstacle):
        plan.idle_steps.append(Step(step_id, changes if is_due and changes else at_reboot))
        plan.needs_reboot = True
        plan.awaits_reboot = not is_due and not obstacle and seen.has_way_back
    elif is_due:
        # A reboot that is not allowed holds nothing up. The ECC mode is left pending, for a reboot by hand to finish.
        if at_reboot:
            plan.notes.append(f"A reboot will then be owed, to {at_reboot} ({obstacle}).")
        if found.disturbs or given.node.idle_work:
            plan.idle_steps.append(Step(step_id, text))
        else:
            plan.steps.append(text)


def _after_mig(seen: Seen, given: Planning) -> Seen:
    """The GPUs in the MIG mode that the mig role is about to give them."""
    if not given.earlier.get("mig", RolePlan()).idle_steps:
        return seen
    rules = rules_in_force(mig_declaration.parse(given.settings["mig_layout"]), cards_from_facts(given.node.gpu))
    modes = {address: bool(rule.layout) for address, rule in rules.items() if rule and rule.layout is not None}
    return replace(seen, cards=[replace(card, mig=modes.get(card.address, card.mig)) for card in seen.cards])


def _step_id(rules: Sequence[Rule]) -> str:
    return f"{_NAME}.set:{digest(sorted((rule.setting, rule.kind, rule.value, rule.wanted) for rule in rules))}"


def _describe(of_each_gpu: Iterable[Values]) -> str:
    """Such as "set the GPUs' power limit to 250 W or 60 W, ECC mode to off". Empty if there is nothing to set."""
    values: dict[str, dict[str, None]] = {}
    for changes in of_each_gpu:
        for setting, value in changes.items():
            values.setdefault(TITLES.get(setting, "persistence mode"), {})[value] = None
    parts = [f"{title} to {' or '.join(different)}" for title, different in values.items()]
    return f"set the GPUs' {', '.join(parts)}" if parts else ""


def _rules(settings: Settings) -> Iterator[Broken]:
    broken = list(declaration.broken_entries(settings))
    yield from broken
    is_exclusive = not broken and any(rule.wanted == EXCLUSIVE for rule in declaration.parse(settings))
    if is_exclusive and settings["startd_gpu_share"] > 1:
        complaint = f"cannot be {EXCLUSIVE} while startd_gpu_share is above 1, since a GPU's second job would fail"
        yield variable(COMPUTE), complaint, "Change one of the two."


COMPONENT = Component(
    _NAME,
    _plan,
    # Even with nothing declared, since the node may have settings to give up. It is part of the one look at the node.
    observe=lambda settings: {"declared": bool(declaration.parse(settings))},
    rules=_rules,
)
