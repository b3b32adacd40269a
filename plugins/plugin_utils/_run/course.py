"""Joins the roles' plans into one course of action for a node."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._gpu.model import GpuReport
from ...module_utils._maintenance import config_files
from ...module_utils._protocol.declaration import Declaration, SelftestSettings
from ...module_utils._protocol.observation import Observation
from ...module_utils._system.errors import Problem
from .._components.plan import RolePlan, reboot_obstacle
from .._components.registry import COMPONENTS
from .._components.turn_hooks import has_hooks, open_turn
from .._rollout.terms import Terms, how_read
from .._settings.durations import EVICT_AFTER, describe_durations
from .._settings.fingerprint import former_fingerprint, variable_fingerprint
from .._settings.variables import variable_specs
from .platform_support import release_problem


@dataclass
class Course:
    """What the roles declare together. `pass_over` is the line for a host that is left alone."""

    pass_over: str | None = None
    blockers: str = ""
    roles_to_prepare: list[str] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)
    can_rehearse: bool = True
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Said only of a node that is to change.
    details: list[str] = field(default_factory=list)
    roles_for_idle_node: list[str] = field(default_factory=list)
    declaration: Declaration = field(default_factory=lambda: Declaration({}, {}, {}))
    needs_htcondor: bool = True
    # Nodes of one kind stand in for each other as canaries.
    kind: str = ""
    needs_reboot: bool = False
    # The next step on the idle node is a reboot.
    reboots_next: bool = False
    # What takes a reboot that is not allowed. A parked node can go no further without it.
    owed: list[str] = field(default_factory=list)
    parked: bool = False
    # Owed too, but no reason to doubt the change.
    postponed: list[str] = field(default_factory=list)
    has_hooks: bool = False
    # gpufleet_after_open may be due from an earlier run.
    in_hooked_turn: bool = False
    may_reboot: bool = False
    # Unverified work is on the node. Whatever could fail must wait for its turn, where a failure undoes that work.
    resumes: bool = False
    evict_after: int | None = None
    # The change is to take the collection off the node.
    removes: bool = False

    @property
    def idle_steps(self) -> list[str]:
        return [step.text for step in self.declaration.all_idle_steps]


def plan_course(
    node: Observation, plans: Mapping[str, RolePlan], gpus_only: bool, settings: Mapping[str, Any]
) -> Course:
    # A node that we have set up and whose GPUs are gone is a fault, not a host without GPUs.
    if gpus_only and not node.gpu.managed_devices() and config_files.STARTD not in node.files:
        vendors = {device.vendor for device in node.gpu.devices}
        others = f" (only {', '.join(sorted(vendors))})" if vendors else ""
        return Course(pass_over=f"Passed over: this host has no NVIDIA GPU{others}.")

    # A node that an earlier release has set up can still be looked after.
    too_old = None if config_files.STARTD in node.files else release_problem(node.platform)
    if too_old:
        return Course(blockers=str(too_old))

    mends_gpus = any(plan.mends_gpus for plan in plans.values())
    blockers = [one for plan in plans.values() for one in (*plan.blockers, *(() if mends_gpus else plan.gpu_blockers))]
    needs_htcondor = _needs_htcondor(plans)
    if not node.htcondor and "htcondor" not in plans and needs_htcondor:
        blockers.append(Problem("htcondor_missing", "HTCondor is not installed.", "Apply the htcondor role first."))

    # Only HTCondor can show that a node is idle.
    obstacle = reboot_obstacle(node, settings) if node.htcondor or needs_htcondor else "by hand"
    withheld = {role: plan for role, plan in plans.items() if plan.needs_reboot and obstacle}
    idle_steps = {role: [] if role in withheld else plan.idle_steps for role, plan in plans.items()}
    busy_roles = _in_order_of_work({role: plans[role] for role, steps in idle_steps.items() if steps})
    owed = [f"reboot, to {step.text} ({obstacle})" for plan in withheld.values() for step in plan.idle_steps]
    half_done = node.idle_work and any(plan.awaits_reboot for plan in withheld.values())
    parked = bool(owed) and (half_done or node.gpu.status == "unavailable") and not node.undoing
    resumes = (node.idle_work or node.undoing) and not parked
    return Course(
        needs_htcondor=needs_htcondor,
        kind=_kind(node.gpu),
        needs_reboot=any(plan.needs_reboot and (plan.steps or plan.idle_steps) for plan in plans.values()),
        reboots_next=bool(busy_roles) and plans[busy_roles[0]].awaits_reboot,
        owed=owed,
        parked=parked,
        postponed=[what for plan in plans.values() for what in plan.postponed],
        has_hooks=has_hooks(settings),
        in_hooked_turn=open_turn(node) is not None,
        resumes=resumes,
        may_reboot=not obstacle,
        evict_after=_evict_after(settings),
        blockers="\n".join(map(str, blockers)),
        roles_to_prepare=[role for role, plan in plans.items() if plan.steps],
        steps=[step for plan in plans.values() for step in plan.steps],
        can_rehearse=not mends_gpus and not resumes,
        problems=[problem for plan in plans.values() for problem in plan.problems],
        notes=[f"Note: {note}" for plan in plans.values() for note in plan.notes],
        details=[
            *(line for plan in plans.values() for line in plan.details),
            *_durations(settings),
            *how_read(Terms.of(settings)),
        ],
        roles_for_idle_node=busy_roles,
        declaration=Declaration(
            files={name: text for plan in plans.values() for name, text in plan.files.items()},
            attributes={name: value for plan in plans.values() for name, value in plan.attributes.items()},
            idle_steps=idle_steps,
            selftest=SelftestSettings(
                settings["gpufleet_selftest"], settings["selftest_user"], settings["selftest_timeout"]
            ),
            declared=variable_fingerprint(settings),
            formerly_declared=former_fingerprint(settings),
            accept=settings.get("gpufleet_accept") or [],
        ),
    )


def plan_removal(settings: Mapping[str, Any]) -> Course:
    """The node itself says what there is to remove."""
    return Course(
        evict_after=_evict_after(settings),
        removes=True,
        details=_durations({EVICT_AFTER: settings[EVICT_AFTER]}),
        has_hooks=has_hooks(settings),
        in_hooked_turn=has_hooks(settings),
    )


def _needs_htcondor(plans: Mapping[str, RolePlan]) -> bool:
    """With no role, a run finishes what HTCondor's configuration owes."""
    planned = [one for one in COMPONENTS if one.name in plans]
    active = [one for one in planned if one.is_role or plans[one.name].idle_steps]
    return not any(one.is_role for one in planned) or any(one.needs_htcondor for one in active)


def _in_order_of_work(busy: Mapping[str, RolePlan]) -> list[str]:
    """A reboot is put off for the work that can share it."""
    if not busy or not next(iter(busy.values())).awaits_reboot:
        return list(busy)
    return sorted(busy, key=lambda role: busy[role].awaits_reboot or not busy[role].precedes_reboot)


def _durations(settings: Mapping[str, Any]) -> list[str]:
    return list(describe_durations(settings, variable_specs()))


def _evict_after(settings: Mapping[str, Any]) -> int | None:
    return None if settings["gpufleet_evict_after"] == "never" else int(settings["gpufleet_evict_after"])


def _kind(gpu: GpuReport) -> str:
    ids = sorted({device.pci_id for device in gpu.managed_devices() if device.pci_id})
    return " ".join([*ids, "nvswitch"] if gpu.nvswitches else ids)
