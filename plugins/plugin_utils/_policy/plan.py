"""Sizes the declared policies for one node. The result is the values for the role's templates."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._condor import releases
from ...module_utils._condor.config import Config
from ...module_utils._condor.discovery import sharing
from ...module_utils._condor.gpu_ids import offline_ids
from ...module_utils._condor.policy import RUNS_HERE, WRAPPED_KNOBS, forms_of
from ...module_utils._condor.version import Version
from ...module_utils._gpu.model import GpuReport
from ...module_utils._protocol.observation import HTCondor, Observation, asked_for
from ...module_utils._system import paths
from ...module_utils._system.errors import Failure, Problem
from ...module_utils._system.files import digest
from .._components.plan import RolePlan
from . import amounts, discovery, obstacles
from .gpus import Offer, plan_offer
from .layout import GPU_AND_CPU, PER_GPU, Layout, Size, plan_layout
from .limits import Limits, plan_limits
from .site_slots import Replacement, replace_slot_types

# What `condor_gpu_discovery -not-nested` calls CUDA<name>.
_FLAT_PROPERTIES = (
    "Capability ClockMhz ComputeUnits CoresPerCU DeviceName DriverVersion ECCEnabled GlobalMemoryMb MaxSupportedVersion"
)


@dataclass
class Policy:
    offers_gpus: bool = True
    inventory_command: str = f"{paths.GUARD} --disabled"
    layout: Layout = field(default_factory=Layout)
    replacement: Replacement = field(default_factory=Replacement)
    # Every form that the configuration has of each knob that a policy builds on.
    forms: dict[str, list[str]] = field(default_factory=dict)
    gpu_jobs_only: bool = False
    prefers_gpu_jobs: bool = False
    # In which slots with GPUs no CPU job starts: all, or those that cannot be divided.
    guards_gpu_slots: bool = False
    guards_held_gpus: bool = False
    shares_gpus: bool = False
    owner_names: list[str] = field(default_factory=list)
    owner_addresses: list[str] = field(default_factory=list)
    owner_groups: list[str] = field(default_factory=list)
    grace: int = 0
    limits: Limits | None = None
    idle_limit: int | None = None
    # The UUIDs or addresses of the GPUs that no job gets.
    excluded: list[str] = field(default_factory=list)
    # Fingerprints of what can end a job. The node notes when each changes.
    rank_terms: str | None = None
    limit_terms: str | None = None
    # None leaves it to the site.
    monitors: bool | None = None
    runs_here: str = RUNS_HERE
    flat_properties: list[str] = field(default_factory=list)


def what_to_observe(settings: Mapping[str, Any]) -> dict[str, Any]:
    """node_info's option `policy`."""
    return {"raw_lines": raw_lines(settings), "ask_negotiator": _ranks_jobs(settings)}


def raw_lines(settings: Mapping[str, Any]) -> str:
    given = settings["startd_gpu_config"]
    text = "\n".join(given) if isinstance(given, list) else given
    return text.replace("\r\n", "\n").rstrip() + "\n" if text.strip() else ""


def _ranks_jobs(settings: Mapping[str, Any]) -> bool:
    owners = settings["startd_gpu_owner_users"] or settings["startd_gpu_owner_groups"]
    return bool(owners) or settings["startd_gpu_admission"] == "gpu_jobs_preferred"


def plan_policy(node: Observation, site: Config, settings: Mapping[str, Any], findings: RolePlan) -> Policy:
    """Adds what stands in the way to `findings`."""
    offer = Offer([], {}, 0)
    try:
        if settings["startd_gpu_enabled"]:
            offer = plan_offer(node.cards, settings["startd_gpu_exclude"], [*offline_ids(site), *_faulty(node.gpu)])
    except Failure as failure:
        findings.gpu_blockers += failure.problems
    arguments = discovery.resulting_arguments(site, settings)
    policy = _declared(settings)
    policy.excluded = offer.excluded
    policy.shares_gpus = settings["startd_gpu_share"] > 1 or (sharing(arguments).jobs > 1 and can_share(node, settings))
    policy.offers_gpus = settings["startd_gpu_enabled"] and bool(offer.count or not offer.excluded)
    if settings["startd_gpu_flat_attributes"]:
        policy.flat_properties = _FLAT_PROPERTIES.split()

    if node.htcondor:
        jobs_each = _jobs_on_each_gpu(node, settings, sharing(arguments).jobs, offer, findings)
        _fit_slots(policy, node.htcondor, site, settings, (offer, jobs_each), findings)
        findings.blockers += obstacles.overridden_lines(site, bool(policy.layout.types), findings.attributes)
    if policy.offers_gpus:
        timeout = settings["startd_gpu_discovery_timeout"]
        policy.inventory_command = discovery.inventory_command(arguments, timeout, offer.excluded, policy.layout.groups)
    knobs = [*(found.knob for found in site if found.value), *policy.replacement.inherited]
    policy.forms = {name: forms_of(name, knobs) for name in WRAPPED_KNOBS}
    return policy


def _faulty(gpu: GpuReport) -> list[str]:
    """A driver that is down says nothing about the cards."""
    unwell = [device.pci_address for device in gpu.devices if device.pci_address and not device.healthy]
    return unwell if gpu.status == "degraded" else []


def _declared(settings: Mapping[str, Any]) -> Policy:
    users, admission = sorted(set(settings["startd_gpu_owner_users"])), settings["startd_gpu_admission"]
    policy = Policy(
        gpu_jobs_only=admission == "gpu_jobs_only",
        prefers_gpu_jobs=admission == "gpu_jobs_preferred",
        owner_names=[user for user in users if "@" not in user],
        owner_addresses=[user for user in users if "@" in user],
        owner_groups=sorted(set(settings["startd_gpu_owner_groups"])),
        grace=amounts.seconds(settings["startd_gpu_grace"]),
        limits=plan_limits(settings),
        idle_limit=settings["startd_gpu_idle_limit"],
        monitors=True if settings["startd_gpu_idle_limit"] else settings["startd_gpu_monitoring"],
    )
    policy.guards_gpu_slots = settings["startd_gpu_layout"] in (GPU_AND_CPU, PER_GPU) and not policy.prefers_gpu_jobs
    if _ranks_jobs(settings):
        policy.rank_terms = digest([users, policy.owner_groups, policy.prefers_gpu_jobs, policy.grace])
    if policy.limits:
        policy.limit_terms = digest(
            [policy.limits.attribute, vars(policy.limits.batch), vars(policy.limits.interactive)]
        )
    return policy


def _jobs_on_each_gpu(
    node: Observation, settings: Mapping[str, Any], asked: int, offer: Offer, findings: RolePlan
) -> int:
    if asked == 1 or not offer.count:
        return 1
    offered = [device for device in node.gpu.devices if not {device.pci_address, device.uuid} & set(offer.excluded)]
    problems = list(obstacles.sharing_problems(_release(node, settings), offered))
    # Sharing that only the site's own arguments ask for is no worse than it was.
    (findings.blockers if settings["startd_gpu_share"] > 1 else findings.problems).extend(problems)
    return asked if can_share(node, settings) else 1


def can_share(node: Observation, settings: Mapping[str, Any]) -> bool:
    version = _release(node, settings)
    return not version or releases.has(version, releases.SHARES_GPUS)


def _release(node: Observation, settings: Mapping[str, Any]) -> Version | None:
    installed = node.htcondor.version if node.htcondor else None
    return obstacles.release_in_force(installed, settings["htcondor_package_version"])


def _fit_slots(
    policy: Policy,
    installed: HTCondor,
    site: Config,
    settings: Mapping[str, Any],
    gpus: tuple[Offer, int],
    findings: RolePlan,
) -> None:
    (offer, jobs_each), slots = gpus, installed.slots
    try:
        if slots:
            size = Size(slots.cpus, slots.memory, offer.count * jobs_each)
            policy.layout = plan_layout(settings, size, offer)
        elif any(settings[f"startd_gpu_{name}"] for name in ("layout", "reserve_cpus", "reserve_memory")):
            message = "NUM_CPUS, MEMORY or a NUM_SLOTS setting is no number, so the slots cannot be sized."
            remedy = "Find it with `condor_config_val -verbose NUM_CPUS MEMORY NUM_SLOTS`, and correct it."
            raise Failure(Problem("policy_does_not_fit", message, remedy))
    except Failure as failure:
        findings.gpu_blockers += failure.problems
    policy.guards_held_gpus = bool(policy.layout.kept_cpus or policy.layout.kept_memory)
    policy.replacement = replace_slot_types(site, slots.types if slots else [], policy.layout.types)
    findings.blockers += policy.replacement.problems
    if policy.rank_terms:
        is_static = settings["startd_gpu_layout"] == PER_GPU or (
            not policy.layout.types and slots is not None and not slots.partitionable
        )
        has_owners = bool(policy.owner_names or policy.owner_addresses or policy.owner_groups)
        refusals, warnings = obstacles.preemption_problems(
            asked_for(installed.negotiator, "policy.ask_negotiator"), has_owners, policy.prefers_gpu_jobs, is_static
        )
        findings.blockers += [*refusals, *obstacles.circular_rules(site)]
        findings.problems += warnings
