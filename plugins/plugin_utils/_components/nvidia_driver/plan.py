"""Decides what the nvidia_driver role has to do on a node, and whether that takes a reload or a reboot."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ....module_utils._driver import setup
from ....module_utils._driver.request import Request
from ....module_utils._packages import staging
from ....module_utils._protocol.observation import NvidiaDriver, Observation
from ....module_utils._protocol.step import Step
from ....module_utils._system import paths
from ....module_utils._system.errors import Failure, Problem
from .. import lock_plugin
from ..component import Component
from ..installation import Installation
from ..mig_guard import slices_at_risk
from ..plan import PROGRAMS, RolePlan, reboot_obstacle
from .build import secure_boot_problems
from .cards import NodeCards
from .choice import Cards
from .fabric import has_fabric, plan_bridge_modules
from .floor import unjudged_branch
from .request import Present, Wanted, wanted_packages
from .rules import SHAPES, driver_rules


@dataclass
class NvidiaDriverPlan(RolePlan):
    installation: Installation | None = None
    # The options of driver_change.
    work: dict[str, Any] = field(default_factory=dict)
    # On a machine without HTCondor there are no jobs to wait for.
    applies_at_once: bool = False


def plan_nvidia_driver(
    node: Observation, settings: Mapping[str, Any], roles: Collection[str] | None = None
) -> NvidiaDriverPlan:
    """`roles` are those of the run, if not gpufleet_roles."""
    plan, cards = NvidiaDriverPlan(), NodeCards.of(node, settings)
    # A loaded driver is still looked after if it serves only cards that are set aside.
    if not cards.for_jobs and not (cards.set_aside and node.nvidia_driver.loaded):
        return plan
    try:
        wanted = wanted_packages(node, cards.for_jobs, settings)
    except Failure as failure:
        plan.blockers = list(failure.problems)
        return plan

    driver, present = node.nvidia_driver, Present.of(node)
    has_nouveau = any(card.kernel_driver in setup.NOUVEAU_MODULES for card in cards.for_jobs)
    plan.work = _work(node, settings, wanted.request if wanted else None, has_nouveau)
    plan.work["set_aside"] = [card.pci_address for card in cards.set_aside]
    plan.problems = list(_warnings(node, present, has_nouveau))
    version = wanted.request.version if wanted else present and present.version
    plan.problems += unjudged_branch(version, settings) if version else ()
    if wanted:
        plan.blockers = (
            secure_boot_problems(node, Cards.of(cards.for_jobs), wanted.modules) if wanted.builds_module else []
        )
        plan.problems += cards.left_without_driver(int(wanted.request.version.partition(".")[0]), wanted.modules)
    _plan_packages(plan, driver, wanted, node.idle_work)
    _plan_files(plan, node)
    if driver.needed_to_hold and (wanted or driver.packages):
        _plan_lock_plugin(plan, driver.needed_to_hold, settings["gpufleet_install_packages"])
    if driver.loaded:
        _plan_reload(plan, node, present)
        _plan_persistence(plan, cards, settings)
        if plan.idle_steps and not node.idle_work:
            applied = settings["gpufleet_roles"] if roles is None else roles
            applies_layout = applied is None or "mig" in applied
            at_risk = slices_at_risk(node, settings["mig_layout"], applies_layout, "Changing the driver")
            # After a reboot, a service of the site's may make them again.
            (plan.problems if plan.needs_reboot else plan.blockers).extend(at_risk)
    elif present and not wanted:
        _plan_load(plan, driver, has_nouveau)
    plan.needs_reboot |= has_nouveau
    plan_bridge_modules(plan, node)
    # Without its fabric a node may look healthy, until CUDA is tried.
    lacks_fabric = has_fabric(node) and not driver.fabric_manager_runs
    plan.mends_gpus = (not cards.are_well(node.gpu) or lacks_fabric) and bool(plan.steps or plan.idle_steps)
    if not node.htcondor and plan.idle_steps and not plan.needs_reboot:
        plan.steps += [step.text for step in plan.idle_steps]
        plan.idle_steps, plan.applies_at_once = [], True
    return plan


def _work(node: Observation, settings: Mapping[str, Any], request: Request | None, has_nouveau: bool) -> dict[str, Any]:
    return {
        "request": request,
        "parameters": {name: str(value) for name, value in settings["nvidia_driver_parameters"].items()},
        "unit": _unit(has_fabric(node), settings),
        "bridge": bool(node.nvidia_driver.bridge),
        "services": settings["nvidia_driver_services"],
        "bar_nouveau": has_nouveau or request is not None,
        "load": True,
        "require_way_back": settings["nvidia_driver_require_way_back"],
        "may_reboot": not reboot_obstacle(node, settings) and bool(node.htcondor),
    }


def _unit(with_fabric: bool, settings: Mapping[str, Any]) -> str:
    seconds = settings["nvidia_driver_boot_timeout"]
    services = " ".join(
        [setup.PERSISTENCE] * settings["nvidia_driver_persistence"] + [setup.FABRIC_MANAGER] * with_fabric
    )
    options = f" {setup.PERSISTENCE_OPTION}" if settings["nvidia_driver_persistence"] else ""
    options += f" --fabric {seconds}" if with_fabric else ""
    return (
        f"{setup.HEADER}[Unit]\nDescription=NVIDIA driver, device files and fabric, ready for HTCondor\n"
        f"Wants={services}\nAfter=systemd-modules-load.service {services}\nBefore=condor.service\n\n"
        f"[Service]\nType=oneshot\nRemainAfterExit=yes\n"
        f"ExecStart=-{paths.DRIVER_READY}{options}\n"
        f"# A broken GPU delays HTCondor by no more than this.\nTimeoutStartSec={seconds}\nTimeoutStopSec=5\n"
    )


def _plan_packages(plan: NvidiaDriverPlan, driver: NvidiaDriver, wanted: Wanted | None, is_unverified: bool) -> None:
    staged = driver.staged
    if staged and staged.stage in staging.UNFINISHED:
        at_once = not (staged.disturbs and driver.loaded)
        verb = "installing" if staged.stage == staging.BEGUN else "undoing"
        text = f"finish {verb} NVIDIA driver {staged.version}"
        if at_once:
            plan.steps.append(text)
        else:
            plan.idle_steps.append(Step(f"driver.finish:{staged.stage}:{staged.version}", text))
        return
    if not wanted:
        return
    if staged and staged.stage == staging.MADE and is_unverified:
        plan.idle_steps.append(_install_step(wanted.request.version, wanted))
        return
    if staged and (staged.stage, staged.request) != (staging.FETCHED, wanted.request.fingerprint):
        staged = None
    version = staged.version if staged else wanted.request.version
    waits = driver.loaded and (staged.disturbs if staged else wanted.changes_files)
    if not staged or not waits:
        plan.installation = None if staged else wanted.installation
        verb = "install" if wanted.changes_files else "build" if wanted.builds_module else "complete"
        plan.steps.append(f"{'download' if waits else verb} {_driver_name(version, wanted)}: {wanted.why}")
    if waits:
        plan.idle_steps.append(_install_step(version, wanted))
        brings_modules = wanted.request.headers or wanted.request.prebuilt
        plan.needs_reboot = bool(staged and brings_modules and driver.running_kernel not in staged.kernels)


def _driver_name(version: str, wanted: Wanted) -> str:
    return f"NVIDIA driver {version} with the {'prebuilt ' if wanted.request.prebuilt else ''}{wanted.modules} modules"


def _install_step(version: str, wanted: Wanted) -> Step:
    build = "prebuilt" if wanted.request.prebuilt else "dkms"
    return Step(f"driver.install:{version}:{wanted.modules}:{build}", f"install {_driver_name(version, wanted)}")


def _plan_files(plan: NvidiaDriverPlan, node: Observation) -> None:
    driver = node.nvidia_driver
    if driver.unheld:
        plan.steps.append("hold the driver's packages")
    if not driver.kernel_holds_in_order:
        hold = "hold the kernel, since the next one may have no prebuilt module for this driver"
        plan.steps.append(hold if driver.prebuilt else "release the hold on the kernel")
    if plan.work["bar_nouveau"] and not driver.bars_nouveau:
        plan.steps.append("keep nouveau from the cards")
    if driver.unit != plan.work["unit"]:
        plan.steps.append("get the driver ready at each boot, before HTCondor starts")
    if not driver.loaded and driver.options != setup.options_text(plan.work["parameters"]):
        plan.steps.append("set the module's parameters")
    plan.needs.append(PROGRAMS)


def _plan_lock_plugin(plan: NvidiaDriverPlan, packages: list[str], may_install: bool) -> None:
    if may_install:
        plan.installation = lock_plugin.with_plugin(plan.installation, "nvidia-driver", packages)
        plan.steps.append(f"install {', '.join(packages)}, which holds the driver's packages")
    else:
        plan.problems.append(lock_plugin.not_held("driver_not_held", "the driver's packages", packages))


def _plan_reload(plan: NvidiaDriverPlan, node: Observation, present: Present | None) -> None:
    driver, seen = node.nvidia_driver, node.gpu.driver
    changes_files = bool(plan.idle_steps)
    if driver.options != setup.options_text(plan.work["parameters"]):
        parameters = " ".join(f"{name}={value}" for name, value in sorted(plan.work["parameters"].items()))
        text = f"reload the driver with {parameters or 'no parameters'}"
        plan.idle_steps.append(Step(f"driver.reload:{parameters}", text))
        changes_files = True
    # Only a module that matches the libraries is worth loading.
    is_outdated = seen.library_version in set(driver.modules.values()) - {None, seen.loaded_version}
    if not changes_files and present and (is_outdated or driver.reload_owed):
        plan.idle_steps.append(Step(f"driver.load:{present.version}", f"load NVIDIA driver {present.version}"))
        plan.needs_reboot = driver.modules[driver.running_kernel] != seen.library_version
    if plan.idle_steps:
        plan.work["load"] = False
        plan.needs_reboot |= bool(driver.users) or driver.reload_refused
        plan.awaits_reboot = plan.needs_reboot and not changes_files
        if driver.users:
            remedy = "Name its service in nvidia_driver_services, to have it stopped for a reload instead."
            message = f"Changing the driver takes a reboot, since it is in use by {', '.join(driver.users)}."
            plan.problems.append(Problem("driver_in_use", message, remedy))
    elif not driver.device_files:
        plan.steps.append("make the driver's device files")
    elif has_fabric(node) and driver.fabric_manager and not driver.fabric_manager_runs:
        plan.steps.append("start the fabric manager")


def _plan_persistence(plan: NvidiaDriverPlan, cards: NodeCards, settings: Mapping[str, Any]) -> None:
    """A reload turns it on anyway."""
    is_off = any(card.persistence_mode is False for card in cards.for_jobs)
    if is_off and settings["nvidia_driver_persistence"] and not plan.idle_steps:
        plan.steps.append("turn persistence mode on")


def _plan_load(plan: NvidiaDriverPlan, driver: NvidiaDriver, has_nouveau: bool) -> None:
    if driver.modules[driver.running_kernel] and not has_nouveau:
        plan.steps.append("load the driver")
    elif driver.modules[driver.boot_kernel]:
        if has_nouveau:
            plan.idle_steps.append(Step("driver.free_from_nouveau", "free the cards from nouveau"))
        else:
            plan.idle_steps.append(Step("driver.boot_kernel", "boot the kernel that has the driver"))
        plan.needs_reboot = plan.awaits_reboot = True


def _warnings(node: Observation, present: Present | None, has_nouveau: bool) -> Iterator[Problem]:
    driver = node.nvidia_driver
    if has_nouveau:
        yield Problem(
            "nouveau_bound", "nouveau holds the cards, until a reboot.", "Set gpufleet_allow_reboot, or reboot."
        )
    if not present:
        return
    if driver.runfile:
        message = f"Driver {present.version} is from NVIDIA's runfile. It is kept, and cannot be held or changed."
        yield Problem("driver_runfile", message, "To move to packages, run nvidia-uninstall on the idle node.")
    if has_fabric(node) and driver.kernel_part and driver.fabric_manager != present.version:
        message = f"The fabric manager is {driver.fabric_manager or 'missing'}, and the driver {present.version}."
        yield Problem(
            "fabric_manager_mismatch",
            f"{message} CUDA fails with error 802.",
            "Run the site playbook, which installs the fabric manager at the driver's version.",
        )
    boot = driver.boot_kernel
    if boot != driver.running_kernel and not driver.modules[boot]:
        message = f"Kernel {boot}, which will boot next, has no NVIDIA module."
        yield Problem(
            "driver_module_missing",
            message,
            "Do not reboot yet. Run the site playbook, which builds or installs the module if it can.",
        )


COMPONENT = Component(
    "nvidia_driver",
    plan=lambda planning: plan_nvidia_driver(planning.node, planning.settings, planning.roles),
    node_info_options=lambda settings: {"driver_services": settings["nvidia_driver_services"]},
    shapes=SHAPES,
    rules=driver_rules,
    needs_htcondor=False,
)
