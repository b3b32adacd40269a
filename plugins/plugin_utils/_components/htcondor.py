"""Decides what the htcondor role has to do on a node."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils._condor.classad import split_list
from ...module_utils._installation import config_loss, update_guard
from ...module_utils._installation.condor_upgrade import NOT_PACKAGED
from ...module_utils._installation.credentials import password_path
from ...module_utils._maintenance import config_files
from ...module_utils._packages import staging
from ...module_utils._packages.model import fits
from ...module_utils._protocol.observation import HTCondor, HTCondorPackage, Observation, UpdateGuard
from ...module_utils._protocol.step import Step
from ...module_utils._system.distribution import Distribution
from ...module_utils._system.errors import Problem
from . import lock_plugin
from .component import Component, Planning, Settings
from .htcondor_rules import SHAPES, htcondor_rules
from .installation import Installation, Platform, Repository, known_platform
from .plan import RolePlan, runs_schedd
from .templates import render

UPSTREAM_URL = "https://htcss-downloads.chtc.wisc.edu/repo"
# The path below the top of HTCondor's repository, by platform or else by package manager.
PLATFORMS = {"debian": "debian/{series}", "ubuntu": "ubuntu/{series}", "dnf": "{series}/el{major}/$basearch/release"}


@dataclass(frozen=True)
class Membership:
    """With no credential of ours, now or from an earlier run, security stays the site's."""

    central_manager: str
    trust_domain: str
    manages_security: bool
    password_file: str | None


@dataclass
class HTCondorPlan(RolePlan):
    installation: Installation | None = None
    membership: Membership | None = None
    has_credential: bool = False
    # For htcondor_change, if it has work.
    version: str | None = None
    opens_port: bool = False
    changes_guard: bool = False
    guarded_services: list[str] = field(default_factory=list)


def plan_htcondor(
    node: Observation, settings: Mapping[str, Any], platforms: Mapping[str, Any], credential_differs: bool
) -> HTCondorPlan:
    installed = node.htcondor
    plan = HTCondorPlan(membership=_membership(installed or HTCondor(), settings))
    plan.has_credential = settings["htcondor_token"] or settings["htcondor_pool_password"]
    if not installed:
        _plan_installation(plan, node.platform, settings, platforms)
    else:
        _plan_version(plan, node, settings, platforms)
    if plan.has_credential and (credential_differs or not installed):
        plan.steps.append("install the pool credential")
    if not installed or not installed.starts_at_boot:
        plan.steps.append("start HTCondor at boot")
    plan.opens_port = bool(node.closed_ports)
    plan.steps += [f"open {port}" for port in node.closed_ports]
    _plan_update_guard(plan, node.update_guard, settings)
    return plan


def _plan_update_guard(plan: HTCondorPlan, observed: UpdateGuard | None, settings: Mapping[str, Any]) -> None:
    """Nothing is observed where HTCondor has yet to be installed."""
    has_docker = update_guard.DOCKER in settings["container_runtime_engines"]
    services = (
        [update_guard.HTCONDOR, *[update_guard.DOCKER] * has_docker] if settings["htcondor_guard_updates"] else []
    )
    plan.guarded_services = services
    plan.changes_guard = not update_guard.is_in_place(observed, services) if observed else bool(services)
    if plan.changes_guard and services:
        plan.steps.append(f"keep automatic updates from restarting HTCondor{' or Docker' * has_docker}")
    elif plan.changes_guard:
        plan.steps.append("let automatic updates restart HTCondor")
    if observed and observed.needed_to_hold and any(observed.packages[service] for service in services):
        _plan_lock_plugin(plan, observed.needed_to_hold, settings["gpufleet_install_packages"])


def _plan_lock_plugin(plan: HTCondorPlan, packages: list[str], may_install: bool) -> None:
    if may_install:
        plan.installation = lock_plugin.with_plugin(plan.installation, "htcondor", packages)
        plan.steps.append(f"install {', '.join(packages)}, which holds HTCondor's packages")
    else:
        plan.problems.append(lock_plugin.not_held("htcondor_not_held", "HTCondor's packages", packages))


def _plan_installation(
    plan: HTCondorPlan, platform: Distribution, settings: Mapping[str, Any], platforms: Mapping[str, Any]
) -> None:
    known = known_platform(platform)
    if not settings["gpufleet_install_packages"]:
        message = "HTCondor is not installed, and gpufleet_install_packages is false."
        plan.blockers.append(
            Problem("htcondor_missing", message, "Put it in the node's image, or turn gpufleet_install_packages on.")
        )
        return
    if not known:
        message = f"The collection cannot install HTCondor on {platform.id} {platform.version or '(rolling)'}."
        plan.blockers.append(
            Problem(
                "platform_unsupported",
                message,
                "Install it by hand, and run the playbook again. It then does the rest.",
            )
        )
        return

    plan.installation = _installation(known, settings, platforms)
    repository = plan.installation.repository
    plan.steps.append(f"install HTCondor from {repository.url if repository else 'the distribution'}")


def _plan_version(
    plan: HTCondorPlan, node: Observation, settings: Mapping[str, Any], platforms: Mapping[str, Any]
) -> None:
    wanted, package, known = (
        settings["htcondor_package_version"],
        node.htcondor_package,
        known_platform(node.platform),
    )
    staged = package.staged if package else None
    if staged and staged.stage in staging.UNFINISHED:
        plan.version = staged.request
        version = staged.version
        plan.idle_steps.append(Step(f"htcondor.finish:{version}", f"finish installing HTCondor {version}"))
    elif wanted and package and fits(package.version, wanted):
        plan.version = wanted
        plan.steps += [] if package.held else ["hold HTCondor's package"]
    elif wanted and package and known:
        plan.version, plan.blockers = wanted, _upgrade_obstacles(node, package, settings)
        fetched = staged if staged and (staged.stage, staged.request) == (staging.FETCHED, wanted) else None
        asked = fetched.deletes if fetched else None
        deleted = config_loss.known_deletions(wanted) if asked is None else asked
        plan.blockers += config_loss.problems(wanted, deleted, package.site_files)
        if fetched:
            plan.idle_steps.append(_install_step(fetched.version))
            if fetched.no_way_back:
                message = f"No repository still has {', '.join(fetched.no_way_back)}, so a failure could not be undone."
                plan.problems.append(Problem("htcondor_no_way_back", message, "Put that version in a repository."))
            return
        if staged and staged.stage == staging.MADE:
            plan.idle_steps.append(_install_step(wanted))
            return
        source = _installation(known, settings, platforms)
        # apt refuses two sources with different keys for one address.
        if source.repository and source.repository.url not in package.repositories:
            plan.installation = replace(source, packages=[])
        plan.steps.append(f"download HTCondor {wanted}")
        plan.idle_steps.append(_install_step(wanted))
    elif wanted and not fits((node.htcondor and node.htcondor.version) or "", wanted):
        plan.blockers.append(NOT_PACKAGED)


def _install_step(version: str) -> Step:
    return Step(f"htcondor.install:{version}", f"install HTCondor {version}")


def _upgrade_obstacles(node: Observation, package: HTCondorPackage, settings: Mapping[str, Any]) -> list[Problem]:
    if not settings["gpufleet_install_packages"]:
        message = f"HTCondor {package.version} is installed, and gpufleet_install_packages is false."
        return [Problem("htcondor_unavailable", message, "Change the node's image or htcondor_package_version.")]
    if runs_schedd(node):
        message = (
            "This host is an access point too. An upgrade stops all of HTCondor, and with it the jobs of its schedd."
        )
        return [Problem("htcondor_shared_host", message, "Upgrade this host by hand, when its queue allows.")]
    return []


def _installation(known: Platform, settings: Mapping[str, Any], platforms: Mapping[str, Any]) -> Installation:
    source, platform = settings["htcondor_source"], known.distribution
    base = (settings["htcondor_mirror_url"] or UPSTREAM_URL).rstrip("/")
    words = {**known.words, "series": _series(settings)}
    repository = Repository(
        url=f"{base}/{(platforms.get(known.family) or platforms[known.manager]).format(**words)}",
        key_url=settings["htcondor_key_url"] or f"{base}/keys/HTCondor-{words['series']}-Key",
        suite=platform.codename,
        key_checksum=settings["htcondor_key_checksum"],
    )
    return Installation(
        # The source of an earlier series stays, as the way back.
        name=f"htcondor-{words['series']}",
        manager=known.manager,
        packages=["condor"],
        advice=f"Check that the node reaches the repository, and that the repository has this series for "
        f"{platform.id} {platform.version}. htcondor_source, htcondor_series and htcondor_mirror_url choose it.",
        repository=None if source == "distribution" else repository,
        **(known.epel if settings["htcondor_enable_epel"] else {}),
    )


def _series(settings: Mapping[str, Any]) -> str:
    if not settings["htcondor_package_version"]:
        return str(settings["htcondor_series"])
    major, minor, *_patch = settings["htcondor_package_version"].split(".")
    return f"{major}.{'0' if minor == '0' else 'x'}"


def _membership(installed: HTCondor, settings: Mapping[str, Any]) -> Membership | None:
    central_manager = settings["htcondor_central_manager"]
    if not central_manager:
        return None
    token, password = settings["htcondor_token"], settings["htcondor_pool_password"]
    if not token and not password:
        token, password = installed.security == "token", installed.security == "password"
    trust_domain = settings["htcondor_trust_domain"] or split_list(central_manager)[0]
    return Membership(
        central_manager=central_manager,
        trust_domain=trust_domain,
        manages_security=bool(token or password),
        password_file=str(password_path(trust_domain)) if password else None,
    )


def _plan(planning: Planning) -> HTCondorPlan:
    node, settings = planning.node, planning.settings
    plan = plan_htcondor(node, settings, PLATFORMS, credential_differs=False)
    if plan.has_credential and plan.membership and node.htcondor:
        # A call of its own, since a secret has no place in the observation. The module masks it.
        pool = {"central_manager": plan.membership.central_manager, "trust_domain": plan.membership.trust_domain}
        secrets = {"token": planning.secret("htcondor_token"), "password": planning.secret("htcondor_pool_password")}
        if planning.preview("pool_credential", {**pool, **secrets})["files"]:
            plan = plan_htcondor(node, settings, PLATFORMS, credential_differs=True)
    plan.files[config_files.POOL] = render("htcondor", config_files.POOL, plan) if plan.membership else None
    return plan


def _observe(settings: Settings) -> dict[str, Any]:
    return {
        "htcondor_package": settings["htcondor_package_version"] is not None,
        "central_manager": settings["htcondor_central_manager"] if settings["htcondor_open_firewall"] else None,
    }


COMPONENT = Component("htcondor", _plan, node_info_options=_observe, shapes=SHAPES, rules=htcondor_rules)
