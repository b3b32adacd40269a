"""Decides whether a node is rebooted for its age, or because its OS asks for it."""

from __future__ import annotations

from ...module_utils._patching.reboot_need import RebootNeed
from ...module_utils._protocol.step import Step
from ...module_utils._system.clock import utc
from ...module_utils._system.errors import Problem
from .._data import from_data
from .._settings.moments import unreadable_moment
from .component import Component, Planning, Settings
from .mig_guard import slices_at_risk
from .plan import RolePlan, reboot_obstacle
from .since import read_since

_NAME, _SINCE, _IF_REQUIRED = "reboot", "gpufleet_booted_since", "gpufleet_reboot_if_required"


def owe_reboot(plan: RolePlan, given: Planning, step: Step, danger: Problem | None) -> None:
    """For a reboot that the node can work without. If it is not allowed, nothing else waits for it."""
    if obstacle := reboot_obstacle(given.node, given.settings):
        plan.postponed.append(f"{step.text} ({obstacle})")
        return
    plan.idle_steps.append(step)
    plan.needs_reboot = plan.awaits_reboot = True
    warn_of_lost_slices(plan, given)
    # Either may yet give the next boot a module. The node refuses the reboot if they do not.
    menders = [given.earlier[role] for role in ("nvidia_driver", "os_updates") if role in given.earlier]
    if danger and not any(other.steps or other.idle_steps for other in menders):
        plan.blockers.append(danger)


def warn_of_lost_slices(plan: RolePlan, given: Planning) -> None:
    """A service of the site's may make them again."""
    if not given.node.idle_work:
        plan.problems += slices_at_risk(given.node, given.settings["mig_layout"], "mig" in given.roles, "A reboot")


def _plan(given: Planning) -> RolePlan:
    plan = RolePlan()
    if _NAME not in given.node.components:
        return plan
    need, since = from_data(RebootNeed, given.node.components[_NAME]), read_since(plan, given, _SINCE)
    plan.problems += need.problems
    if since is not None and need.booted_at < since:
        step = Step(f"reboot.since:{since}", f"reboot, since the node booted before {utc(since)}")
        owe_reboot(plan, given, step, need.danger)
    elif need.reasons:
        owe_reboot(plan, given, Step("reboot.required", f"reboot, since {' and '.join(need.reasons)}"), need.danger)
    return plan


def _observe(settings: Settings) -> dict[str, bool] | None:
    return {"ask_os": settings[_IF_REQUIRED]} if settings[_SINCE] or settings[_IF_REQUIRED] else None


COMPONENT = Component(_NAME, _plan, _observe, rules=lambda settings: unreadable_moment(settings, _SINCE), is_role=False)
