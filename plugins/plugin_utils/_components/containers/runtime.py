"""Decides what the container_runtime role has to do on a node, and the values for its template."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ....module_utils._condor import runtimes
from ....module_utils._condor.config import Setting, config_literal, escape
from ....module_utils._containers.locations import CDI_SPEC
from ....module_utils._maintenance import config_files
from ....module_utils._protocol.observation import Docker, Observation
from ....module_utils._protocol.step import Step
from ....module_utils._system.errors import Failure, Problem
from ..component import Component, Planning, Settings
from ..installation import Installation
from ..plan import PROGRAMS, RolePlan
from ..starter_settings import site_setting, starter_overrides
from ..templates import render
from .docker_knobs import docker_knobs, local_image_problems
from .rules import SHAPES, manages_apptainer, runtime_rules
from .sources import TITLES, installation

FIRST_DOCKER_WITH_CDI = 25


@dataclass
class ContainerRuntimePlan(RolePlan):
    has_file: bool = False
    installations: list[Installation] = field(default_factory=list)
    # The Apptainer that is to build HTCondor's test image.
    builds_sif_test: str | None = None
    starts_docker: bool = False
    admits_condor: bool = False
    writes_cdi: bool = False
    # HTCondor settings, as configuration text by name.
    knobs: dict[str, str] = field(default_factory=dict)


def plan_container_runtime(node: Observation, settings: Mapping[str, Any]) -> ContainerRuntimePlan:
    plan = ContainerRuntimePlan()
    if manages_apptainer(settings):
        _plan_apptainer(plan, node, settings)
    if "docker" in settings["container_runtime_engines"]:
        plan.attributes[runtimes.ATTRIBUTES["docker"]] = True
        _plan_docker(plan, node, settings)
        _plan_cdi(plan, node.docker)
        plan.knobs.update(_docker_volumes(settings["container_runtime_binds"]))
        plan.knobs.update(docker_knobs(settings))
        plan.blockers += starter_overrides(node, *docker_knobs(settings))
        plan.problems += local_image_problems(node, settings)
        plan.needs.append(PROGRAMS)
    plan.has_file = bool(plan.attributes) or config_files.CONTAINERS in node.files
    return plan


def _install(plan: ContainerRuntimePlan, component: str, node: Observation, settings: Mapping[str, Any]) -> None:
    try:
        _add(plan, installation(component, node.platform, settings))
    except Failure as failure:
        plan.blockers += failure.problems


def _add(plan: ContainerRuntimePlan, wanted: Installation) -> None:
    origin = wanted.package_file or wanted.repository
    plan.installations.append(wanted)
    plan.steps.append(f"install {TITLES[wanted.name]} from {origin.url if origin else 'the distribution'}")


def _plan_apptainer(plan: ContainerRuntimePlan, node: Observation, settings: Mapping[str, Any]) -> None:
    found = node.containers.apptainer
    # Without a line of the site's, `configured` is the copy that HTCondor's tarballs bundle. Its packages have none.
    program = (site_setting(node, "SINGULARITY") and found.configured) or found.system
    if not program:
        try:
            _add(plan, installation("apptainer", node.platform, settings))
        except Failure as failure:
            # The bundled copy gets no updates of its own, so it serves only where no other can be installed.
            if not (settings["gpufleet_install_packages"] and _names_source(settings)):
                program = found.configured
            if not program and not _asks_for_apptainer(settings):
                (problem,) = failure.problems
                plan.notes.append(f"Apptainer is left out. {problem.message} {problem.remedy}")
                return
            plan.blockers += [] if program else failure.problems
    plan.attributes[runtimes.ATTRIBUTES["apptainer"]] = True
    plan.blockers += starter_overrides(node, "SINGULARITY")
    plan.knobs["SINGULARITY"] = escape(program or "/usr/bin/apptainer")
    if found.lacks_sif_test or not node.htcondor:
        plan.builds_sif_test = program or "apptainer"
        plan.steps.append("build the image by which HTCondor tests SIF files")
    plan.knobs.update(_apptainer_policy(node, settings))


def _names_source(settings: Mapping[str, Any]) -> bool:
    source, package = (
        settings["container_runtime_apptainer_source"],
        settings["container_runtime_apptainer_package_url"],
    )
    return bool(source != "upstream" or package)


def _asks_for_apptainer(settings: Mapping[str, Any]) -> bool:
    is_listed = "apptainer" in settings["container_runtime_engines"]
    return is_listed or bool(settings["container_runtime_default_image"]) or _names_source(settings)


def _apptainer_policy(node: Observation, settings: Mapping[str, Any]) -> dict[str, str]:
    """Adds to a site's own expressions. The container universe needs none of them."""
    default_image, binds = settings["container_runtime_default_image"], settings["container_runtime_binds"]
    knobs = {}
    if default_image:
        choices = _own(site_setting(node, "SINGULARITY_IMAGE_EXPR")) or ["TARGET.SingularityImage"]
        knobs["SINGULARITY_JOB"] = "true"
        knobs["SINGULARITY_IMAGE_EXPR"] = _first_of([*choices, "TARGET.ContainerImage", config_literal(default_image)])
    elif not site_setting(node, "SINGULARITY_JOB"):
        knobs["SINGULARITY_JOB"] = "!isUndefined(TARGET.SingularityImage)"
    if binds:
        # HTCondor's default is the job's own list, which any setting replaces.
        theirs = _own(site_setting(node, "SINGULARITY_BIND_EXPR")) or ["TARGET.SingularityBind"]
        others = _first_of([*theirs, '""'])
        knobs["SINGULARITY_BIND_EXPR"] = f"strcat({config_literal(','.join(binds) + ',')}, {others})"
    return knobs


def _own(setting: Setting | None) -> list[str]:
    return [f"($({setting.name}))"] if setting else []


def _first_of(expressions: list[str]) -> str:
    first, *rest = expressions
    return f"ifThenElse(isString({first}), {first}, {_first_of(rest)})" if rest else first


def _docker_volumes(binds: list[str]) -> dict[str, str]:
    """A container-universe job may land in either runtime, so both get the site's folders."""
    volumes = {f"GPUFLEET_{number}": bind for number, bind in enumerate(binds, 1)}
    mounted = {"DOCKER_MOUNT_VOLUMES": f"$(DOCKER_MOUNT_VOLUMES) {' '.join(volumes)}"} if volumes else {}
    return {**{f"DOCKER_VOLUME_DIR_{name}": bind for name, bind in volumes.items()}, **mounted}


def _plan_docker(plan: ContainerRuntimePlan, node: Observation, settings: Mapping[str, Any]) -> None:
    docker = node.docker
    if not docker.version or not docker.client:
        _install(plan, "docker", node, settings)
    if docker.version and int(docker.version.partition(".")[0]) < FIRST_DOCKER_WITH_CDI:
        message = f"Docker {docker.version} cannot hand out GPUs through CDI, which needs {FIRST_DOCKER_WITH_CDI}."
        plan.blockers.append(Problem("docker_too_old", message, "Cordon the node and upgrade Docker when it is idle."))
        return
    plan.blockers += docker.problems
    wants_toolkit = settings["gpufleet_install_packages"] and settings["container_runtime_toolkit_source"] != "none"
    if wants_toolkit and not docker.has_toolkit:
        _install(plan, "toolkit", node, settings)

    plan.starts_docker, plan.admits_condor = not docker.running, not docker.admits_condor
    if plan.starts_docker:
        plan.steps.append("configure and start Docker")
    elif not docker.configured or not docker.loaded:
        # The Docker wrapper would hold every GPU job.
        plan.idle_steps.append(Step("docker.restart", "restart Docker with the merged daemon.json", holds_files=True))
    if plan.admits_condor:
        plan.steps.append("let the condor user run Docker")


def _plan_cdi(plan: ContainerRuntimePlan, docker: Docker) -> None:
    gains_toolkit = any(wanted.name == "toolkit" for wanted in plan.installations)
    plan.writes_cdi = bool(docker.cdi_stale) or gains_toolkit or not docker.cdi_at_boot
    plan.problems += docker.cdi_problems
    if docker.cdi_stale and docker.cdi_exists:
        message = f"The CDI spec {CDI_SPEC} {docker.cdi_stale}."
        plan.problems.append(Problem("cdi_stale", message, "None needed: the site playbook writes it again."))
    if plan.writes_cdi:
        plan.steps.append("write the CDI spec, now and at each boot")


def _plan(planning: Planning) -> ContainerRuntimePlan:
    plan, name = plan_container_runtime(planning.node, planning.settings), config_files.CONTAINERS
    plan.files[name] = render("container_runtime", name, plan) if plan.has_file else None
    return plan


def observe_docker(settings: Settings) -> dict[str, Any]:
    is_wanted = "docker" in settings["container_runtime_engines"]
    return {"docker_settings": settings["container_runtime_docker_settings"]} if is_wanted else {}


COMPONENT = Component("container_runtime", _plan, node_info_options=observe_docker, shapes=SHAPES, rules=runtime_rules)
