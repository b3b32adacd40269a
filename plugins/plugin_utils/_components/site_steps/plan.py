"""Decides which of the site's own steps a node is due for: first all their tasks, then one reboot, then its checks."""

from __future__ import annotations

from dataclasses import dataclass, field

from ....module_utils._components.site_steps import Seen
from ....module_utils._patching.step_record import RAN, RUNNING, UNDOING, UNDONE, VERIFIED, VERIFYING
from ....module_utils._protocol.step import Step
from ....module_utils._system.errors import Problem
from ..._data import from_data
from ..component import Component, Planning
from ..plan import RolePlan, reboot_obstacle
from ..reboot import warn_of_lost_slices
from .declaration import SiteStep, broken_steps, declared_steps

NAME = "site_steps"


@dataclass(frozen=True)
class Work:
    """One of a step's files, and the stages that the node notes before and after it."""

    step: SiteStep
    key: str
    before: str
    after: str


@dataclass
class SiteStepsPlan(RolePlan):
    work: list[Work] = field(default_factory=list)


def undoing(steps: list[SiteStep]) -> list[Work]:
    """The node says which of them it has begun."""
    return [Work(step, "undo", UNDOING, UNDONE) for step in reversed(steps) if step.undo]


def _plan(given: Planning) -> SiteStepsPlan:
    plan, seen = SiteStepsPlan(), from_data(Seen, given.node.components.get(NAME, {}))
    declared = declared_steps(given.settings)
    stages = {step: _stage(step, seen) for step in declared}
    to_run = [step for step, stage in stages.items() if stage not in (RAN, VERIFYING, VERIFIED)]
    to_verify = [step for step, stage in stages.items() if stage in (RAN, VERIFYING)]
    to_reboot = [step for step in to_verify if step.reboot and seen.steps.begun[step.name].boot == seen.boot]
    _warn(plan, seen, declared)

    obstacle = reboot_obstacle(given.node, given.settings)
    if obstacle and any(step.reboot for step in to_run) and not to_reboot:
        # All of them, since a later one may build on it.
        plan.postponed += [f"run step {step}{', and reboot' * step.reboot} ({obstacle})" for step in to_run]
        to_run = []
    plan.needs_reboot = bool(to_reboot) or any(step.reboot for step in to_run)
    plan.precedes_reboot = bool(to_run)
    plan.awaits_reboot = bool(to_reboot) and (not to_run or bool(obstacle))
    if plan.needs_reboot:
        warn_of_lost_slices(plan, given)
    for step in (step for step in declared if step in to_run or step in to_verify):
        text = f"run step {step}{', and reboot' * step.reboot}" if step in to_run else f"finish step {step}"
        plan.idle_steps.append(Step(f"site_step:{step.name}:{step.revision}", text))
        plan.work += [Work(step, "tasks", RUNNING, RAN)] if step in to_run else []
        if not step.reboot or not (to_run or to_reboot):
            plan.work.append(Work(step, "verify", VERIFYING, VERIFIED))
    return plan


def _stage(step: SiteStep, seen: Seen) -> str | None:
    begun, done = seen.steps.begun.get(step.name), seen.steps.done.get(step.name)
    if begun:
        return begun.stage if begun.revision == step.revision else None
    return VERIFIED if done and done.revision == step.revision else None


def _warn(plan: SiteStepsPlan, seen: Seen, declared: list[SiteStep]) -> None:
    if seen.still_running:
        message = f"An earlier run's step still has processes here: {', '.join(seen.still_running)}. The node waits."
        plan.problems.append(Problem("step_still_running", message, "Let them finish, or end them."))
    for name, begun in seen.steps.begun.items():
        if begun.stage != VERIFIED and all(step.name != name for step in declared):
            message = f"Step {name} {begun.revision} was begun here and not finished. It is no longer declared."
            plan.problems.append(Problem("step_abandoned", message, "Check what it has left, or declare it again."))


COMPONENT = Component(NAME, _plan, observe=lambda _settings: {}, rules=broken_steps, is_role=False)
