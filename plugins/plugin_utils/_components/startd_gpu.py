"""Decides what the startd_gpu role has to do on a node, and the values for its template."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._condor.classad import split_list
from ...module_utils._condor.config import Config, config_literal
from ...module_utils._condor.discovery import PROGRAM
from ...module_utils._condor.inventory_source import split_command
from ...module_utils._condor.traps import environment_trap
from ...module_utils._condor.version import Version, parse_version
from ...module_utils._health.health_timer import Timer
from ...module_utils._maintenance import config_files
from ...module_utils._protocol.observation import HTCondor, Observation
from ...module_utils._system import paths
from ...module_utils._system.errors import Problem
from .._policy.job_view import jobs_will_notice
from .._policy.plan import Policy, can_share, plan_policy, raw_lines, what_to_observe
from .._policy.rules import startd_gpu_rules
from .component import Component, Planning, Settings
from .plan import DRIVER_LINKS, PROGRAMS, PYNVML, RolePlan
from .templates import render

OLDEST_RELEASE = Version(23, 0, 0)


@dataclass
class StartdGpuPlan(RolePlan):
    policy: Policy = field(default_factory=Policy)
    raw_lines: str = ""
    keeps_site_environment: bool = False
    has_monitor: bool = False
    adds_resource_name: bool = False
    offline_aliases: list[str] = field(default_factory=list)
    attribute_literals: dict[str, str] = field(default_factory=dict)
    health_period: int | None = None
    health_publisher: str = str(paths.HEALTH_PUBLISHER)
    changes_timer: bool = False


def plan_startd_gpu(node: Observation, settings: Mapping[str, Any]) -> StartdGpuPlan:
    installed = node.htcondor or HTCondor()
    site = Config([*installed.site_settings.values(), *installed.policy_settings])
    environment = site.get("ENVIRONMENT_FOR_AssignedGPUs")
    resource_names = split_list(site.value("MACHINE_RESOURCE_NAMES").lower())
    plan = StartdGpuPlan(
        needs=[PROGRAMS, PYNVML, DRIVER_LINKS],
        problems=[_overridden(trap) for trap in installed.traps] + _replaced_inventory(site),
        blockers=_release_problems(installed.version) + _knob_clashes(site, settings["startd_gpu_attributes"]),
        raw_lines=raw_lines(settings),
        keeps_site_environment=bool(
            environment and environment.file and environment.value and not environment_trap(environment)
        ),
        has_monitor="gpus_monitor" in split_list(site.value("STARTD_CRON_JOBLIST").lower()),
        adds_resource_name=bool(resource_names) and "gpus" not in resource_names,
        offline_aliases=installed.offline_aliases,
        attributes=settings["startd_gpu_attributes"],
        attribute_literals={name: config_literal(value) for name, value in settings["startd_gpu_attributes"].items()},
    )
    plan.policy = plan_policy(node, site, settings, plan)
    if plan.policy.offers_gpus and node.gpu.status == "unavailable" and not node.health.all_faults_known:
        plan.gpu_blockers += node.gpu.problems
    _plan_health(plan, node, settings)
    if node.htcondor and config_files.STARTD not in node.files:
        noticed = jobs_will_notice(site, settings, can_share(node, settings))
        plan.details = ["Jobs will notice:", *(f"- {line}" for line in noticed)] if noticed else []
    return plan


def _plan_health(plan: StartdGpuPlan, node: Observation, settings: Mapping[str, Any]) -> None:
    if plan.policy.offers_gpus:
        plan.health_period = settings["startd_gpu_health_period"] if settings["startd_gpu_health"] else None
        # Our own layouts outlast a lost GPU.
        moot = ("slots_count_gpus",) if plan.policy.layout.types else ()
        plan.problems += [found for found in node.health.problems if found.code not in moot]
    period = plan.health_period
    plan.changes_timer = node.health.timer != Timer(period is not None, period)
    if plan.changes_timer:
        plan.steps.append(f"check the GPUs' health every {period} seconds" if period else "remove the health check")


def _replaced_inventory(site: Config) -> list[Problem]:
    inventory = site.get("MACHINE_RESOURCE_INVENTORY_GPUs")
    if not inventory or not inventory.value or "".join(split_command(inventory.value)[:1]).endswith(PROGRAM):
        return []
    message = f"{inventory.where}: the site's own inventory program, {inventory.value}, is not run."
    return [_overridden(Problem("inventory_replaced", message, "Delete the line."))]


def _overridden(problem: Problem) -> Problem:
    return Problem(problem.code, f"{problem.message} The collection's configuration overrides it.", problem.remedy)


def _release_problems(installed: str | None) -> list[Problem]:
    version = parse_version(installed)
    if not version or version >= OLDEST_RELEASE:
        return []
    message = f"HTCondor {version} is installed; the collection configures {OLDEST_RELEASE} and later."
    return [Problem("htcondor_too_old", message, "Drain the node and upgrade HTCondor first.")]


def _knob_clashes(site: Config, attributes: Mapping[str, Any]) -> list[Problem]:
    """An attribute takes its value from the knob of the same name, so it must not be one that means something else."""
    advertised = split_list(site.value("STARTD_ATTRS").lower())
    return [
        Problem(
            "bad_variable",
            f"startd_gpu_attributes[{name!r}] would replace the setting {setting.name} ({setting.where}).",
            "Choose another name.",
        )
        for name in attributes
        for setting in [site.get(name)]
        if setting and name.lower() not in advertised
    ]


def _plan(planning: Planning) -> StartdGpuPlan:
    plan = plan_startd_gpu(planning.node, planning.settings)
    plan.files = {name: render("startd_gpu", name, plan) for name in (config_files.EXTRA, config_files.STARTD)}
    return plan


def _observe(settings: Settings) -> dict[str, Any]:
    return {"knobs": list(settings["startd_gpu_attributes"]), "policy": what_to_observe(settings)}


COMPONENT = Component("startd_gpu", _plan, node_info_options=_observe, rules=startd_gpu_rules)
