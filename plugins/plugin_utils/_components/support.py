"""Installs what the other components say that they need: the node programs, pynvml and the driver links."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

from ...module_utils._protocol.observation import Observation
from ...module_utils._system.files import digest
from .component import Component, Planning, Settings
from .installation import Installation
from .node_programs import program_sources
from .plan import DRIVER_LINKS, PROGRAMS, PYNVML, RolePlan
from .shapes import URL

_LINKING_MENDS = ("nvml_library_missing", "probe_unavailable")


@dataclass
class SupportPlan(RolePlan):
    installation: Installation | None = None
    pynvml_from_pip: bool = False


def plan_support(node: Observation, settings: Settings, others: Collection[RolePlan]) -> SupportPlan:
    plan, needs = SupportPlan(), {need for other in others for need in other.needs}
    if PYNVML in needs and not node.python.has_pynvml and settings["gpufleet_install_packages"]:
        _plan_pynvml(plan, node, settings, others)
    if DRIVER_LINKS in needs and not node.driver_links.done:
        _plan_links(plan, node, others)
    if PROGRAMS in needs and node.programs != digest(program_sources()):
        plan.steps.append("install the node programs")
    return plan


def _plan_pynvml(plan: SupportPlan, node: Observation, settings: Settings, others: Collection[RolePlan]) -> None:
    plan.steps.append("install pynvml")
    plan.mends_gpus = any(fault.code == "probe_unavailable" for fault in node.gpu.problems)
    package = settings["startd_gpu_pynvml_package"]
    is_bare = not (node.htcondor and node.gpu.driver.version)
    if package and is_bare and any(other.steps for other in others):
        # It waits for the next plan: it may be in a source that they add, or pull in another driver than theirs.
        return
    plan.pynvml_from_pip = not package
    if package or not node.python.has_pip:
        manager = "apt" if node.platform.is_like("debian") else "dnf"
        advice = "Check the node's package sources, or put nvidia-ml-py in its image."
        packages = [package or "python3-pip"]
        plan.installation = Installation("pynvml", manager, packages, advice, code="pynvml_unavailable")


def _plan_links(plan: SupportPlan, node: Observation, others: Collection[RolePlan]) -> None:
    plan.steps.append("link the driver's libraries for discovery")
    cause = node.driver_links.problem
    if cause:
        plan.problems.append(replace(cause, remedy="None needed: the site playbook makes the links."))
    plan.mends_gpus |= all(fault.code in _LINKING_MENDS for other in others for fault in other.gpu_blockers)


def _plan(planning: Planning) -> SupportPlan:
    return plan_support(planning.node, planning.settings, planning.earlier.values())


COMPONENT = Component(
    "support",
    _plan,
    shapes={
        "startd_gpu_pip_index_url": URL,
        "startd_gpu_pynvml_package": (r"[A-Za-z0-9][A-Za-z0-9.+_-]*", "python3-pynvml"),
    },
    needs_htcondor=False,
    is_role=False,
)
