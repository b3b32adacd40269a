"""Decides what the job_wrappers role has to do on a node, and the values for its template."""

from __future__ import annotations

import os
import shlex
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from ....module_utils._condor.config import escape
from ....module_utils._containers.containers import SSHD_TEMPLATE_KNOB
from ....module_utils._containers.locations import END_OF_SITE_OPTIONS, NEXT_DOCKER
from ....module_utils._maintenance import config_files
from ....module_utils._protocol.observation import Observation
from ....module_utils._system import paths
from ....module_utils._system.errors import Problem
from ..component import Component, Planning
from ..plan import PROGRAMS, RolePlan
from ..starter_settings import site_setting, starter_overrides
from ..templates import render
from . import session_start
from .rules import wrapper_rules
from .runtime import observe_docker


@dataclass
class JobWrappersPlan(RolePlan):
    has_file: bool = False
    # What apply.yml has to write: targets of links and texts of programs, by path.
    links: dict[str, str] = field(default_factory=dict)
    scripts: dict[str, str] = field(default_factory=dict)
    # Where the library may be, and where HTCondor looks for it.
    ssh_library: list[str] = field(default_factory=list)
    # HTCondor settings, as configuration text by name.
    knobs: dict[str, str] = field(default_factory=dict)


def plan_job_wrappers(node: Observation, settings: Mapping[str, Any], roles: Collection[str]) -> JobWrappersPlan:
    plan = JobWrappersPlan(needs=[PROGRAMS])
    _plan_sessions(plan, node)
    if settings["container_runtime_engines"]:
        _plan_session_start(plan, node)
    if "docker" in settings["container_runtime_engines"]:
        _plan_docker_wrapper(plan, node, roles)
    if any(settings[f"job_wrappers_{name}"] for name in ("environment", "search_paths", "scripts")):
        _plan_job_wrapper(plan, node, settings)
    plan.blockers += starter_overrides(node, *plan.knobs)
    plan.has_file = bool(plan.knobs) or config_files.WRAPPERS in node.files
    return plan


def job_wrapper_text(settings: Mapping[str, Any], next_wrapper: str | None) -> str:
    """It also wraps the sshd of condor_ssh_to_job, so it must be silent and end in exec."""
    lines = ["#!/bin/bash -p", config_files.HEADER.strip()]
    for script in map(shlex.quote, settings["job_wrappers_scripts"]):
        complaint = f"'[job_script_failed] The node could not source' {script}'. Remedy: Tell its administrator.'"
        lines += [
            # In a function, so that the script can neither see nor change the job's command line.
            f"site_script() {{ . {script}; }}",
            "if ! site_script </dev/null >/dev/null 2>&1; then",
            f'    echo {complaint} >"${{_CONDOR_WRAPPER_ERROR_FILE:-/dev/stderr}}"',
            "    exit 1",
            "fi",
        ]
    for name, value in sorted(settings["job_wrappers_environment"].items()):
        lines.append(f'[ -n "${{{name}+set}}" ] || export {name}={shlex.quote(str(value))}')
    for name, folders in sorted(settings["job_wrappers_search_paths"].items()):
        lines.append(f'export {name}={shlex.quote(":".join(folders))}"${{{name}:+:${name}}}"')
    return "\n".join([*lines, f'exec -- {shlex.quote(next_wrapper) + " " if next_wrapper else ""}"$@"', ""])


def _plan_sessions(plan: JobWrappersPlan, node: Observation) -> None:
    if node.containers.gpu_enter != str(paths.GPU_ENTER):
        plan.links[str(paths.GPU_ENTER_ON_PATH)] = str(paths.GPU_ENTER)
        plan.steps.append("put gpu-enter on the PATH")
    # Where HTCondor has yet to be installed, apply.yml looks for itself.
    if node.containers.ssh_library_misplaced or not node.htcondor:
        plan.ssh_library = [str(paths.SSH_LIBRARY), str(paths.SSH_LIBRARY_LINK)]
        plan.steps.append("let condor_ssh_to_job into jobs whose account has no login shell")


def _plan_session_start(plan: JobWrappersPlan, node: Observation) -> None:
    template = session_start.sshd_template(node.containers.site_sshd_template)
    if template is None:
        return
    plan.knobs[SSHD_TEMPLATE_KNOB] = str(paths.SSHD_TEMPLATE)
    wanted = {str(paths.SESSION_START): session_start.SCRIPT, str(paths.SSHD_TEMPLATE): template}
    if wanted != node.containers.session_files:
        _plan_scripts(plan, wanted)
        plan.steps.append("start the sessions of jobs in containers through gpu-enter")


def _plan_job_wrapper(plan: JobWrappersPlan, node: Observation, settings: Mapping[str, Any]) -> None:
    theirs = site_setting(node, "USER_JOB_WRAPPER")
    text = job_wrapper_text(settings, theirs.value if theirs and theirs.value != str(paths.JOB_WRAPPER) else None)
    plan.knobs["USER_JOB_WRAPPER"] = str(paths.JOB_WRAPPER)
    if node.containers.job_wrapper != text:
        _plan_scripts(plan, {str(paths.JOB_WRAPPER): text})
        plan.steps.append("install the job wrapper")


def _plan_scripts(plan: JobWrappersPlan, texts: Mapping[str, str]) -> None:
    """The name by which HTCondor knows each is a link to the folder for programs."""
    for name, text in texts.items():
        plan.links[name] = str(paths.EXEC_DIR / os.path.basename(name))
        plan.scripts[plan.links[name]] = text


def _plan_docker_wrapper(plan: JobWrappersPlan, node: Observation, roles: Collection[str]) -> None:
    docker = node.docker
    if "container_runtime" not in roles and (docker.cdi_stale or not docker.loaded):
        message = "Docker cannot hand out this node's GPUs yet, so the wrapper would hold every GPU job."
        plan.blockers.append(Problem("cdi_not_ready", message, "Apply the container_runtime role first."))

    theirs = site_setting(node, "DOCKER")
    # The condor user is in the docker group, and so needs no sudo.
    program = theirs.value.removeprefix("sudo ").strip() if theirs else ""
    if not program.startswith("/") or program == str(paths.DOCKER_WRAPPER):
        program = docker.client or "/usr/bin/docker"
    if node.containers.next_docker != program:
        plan.links[NEXT_DOCKER] = program
        plan.steps.append(f"have the Docker wrapper hand over to {program}")

    extra = site_setting(node, "DOCKER_EXTRA_ARGUMENTS")
    arguments = f"$(DOCKER_EXTRA_ARGUMENTS) {END_OF_SITE_OPTIONS}"
    if extra and extra.value.startswith('"'):
        # In HTCondor's quoted syntax nothing may follow the closing quote.
        arguments = f'{escape(" ".join(extra.value[:-1].splitlines()))} {END_OF_SITE_OPTIONS}"'
    if extra and "--privileged" in extra.value:
        message = f"{extra.where} runs every Docker job with --privileged, which opens all of the node's GPUs to it."
        plan.problems.append(Problem("docker_privileged", message, "Take it out of DOCKER_EXTRA_ARGUMENTS."))
    plan.knobs.update(DOCKER=str(paths.DOCKER_WRAPPER), DOCKER_EXTRA_ARGUMENTS=arguments)


def _plan(planning: Planning) -> JobWrappersPlan:
    plan, name = plan_job_wrappers(planning.node, planning.settings, planning.roles), config_files.WRAPPERS
    plan.files[name] = render("job_wrappers", name, plan) if plan.has_file else None
    return plan


COMPONENT = Component("job_wrappers", _plan, node_info_options=observe_docker, rules=wrapper_rules)
