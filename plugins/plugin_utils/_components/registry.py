"""The components of a node, in the order in which they are applied. No other place lists them."""

from __future__ import annotations

import importlib
from collections.abc import Collection
from dataclasses import replace

from .component import Component, Planning
from .plan import RolePlan

# Each of these modules has a COMPONENT.
_MODULES = (
    "support",
    "htcondor",
    "nvidia_driver.plan",
    "mig",
    "gpu_settings",
    "startd_gpu",
    "containers.runtime",
    "containers.wrappers",
    "os_updates",
    "site_steps.plan",
    "gpu_care",
    "reboot",
    "turn_hooks",
)
COMPONENTS: list[Component] = [importlib.import_module(f".{name}", __package__).COMPONENT for name in _MODULES]


def in_order(wanted: Collection[str] | None) -> list[str]:
    """The roles. None wants them all."""
    return [one.name for one in COMPONENTS if one.is_role and (wanted is None or one.name in wanted)]


def taking_part(roles: Collection[str]) -> list[Component]:
    return [one for one in COMPONENTS if one.name in roles or not one.is_role]


def plan_all(planning: Planning) -> dict[str, RolePlan]:
    components = taking_part(planning.roles)
    plans: dict[str, RolePlan] = {}
    # The first installs what all the others need.
    for component in sorted(components, key=lambda one: (not one.is_role, one is COMPONENTS[0])):
        plans[component.name] = component.plan(replace(planning, earlier=dict(plans)))
    return {component.name: plans[component.name] for component in components}


def task_file(name: str, on_idle_node: bool) -> dict[str, str]:
    """The role, and the file in it, that take a component's steps."""
    if name in in_order(None):
        return {"role": name, "file": "apply_idle" if on_idle_node else "apply"}
    return {"role": "maintenance", "file": name}
