"""What a node has of container runtimes and job wrappers, and the CDI spec's upkeep."""

from __future__ import annotations

import dataclasses
import grp
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._condor.config import Config
from .._condor.tools import DAEMON_USER
from .._gpu.model import GpuReport
from .._gpu.survey import survey
from .._maintenance.assessment import PROBE_SECONDS
from .._maintenance.config_files import HEADER
from .._protocol.observation import Apptainer, Containers, Docker
from .._support.programs import is_in_exec_dir
from .._system import paths
from .._system.files import read_text, write_atomically
from .._system.process import SYSTEM_PATH
from . import cdi, docker_daemon, sif_test
from .locations import CDI_SPEC, NEXT_DOCKER

# Knobs that the two roles set, and that the starter reads.
SSHD_TEMPLATE_KNOB = "SSH_TO_JOB_SSHD_CONFIG_TEMPLATE"
STARTER_KNOBS = (
    *("SINGULARITY", "USER_JOB_WRAPPER", SSHD_TEMPLATE_KNOB),
    *("DOCKER", "DOCKER_EXTRA_ARGUMENTS", "DOCKER_SHM_SIZE", "DOCKER_TRUST_LOCAL_IMAGES"),
)
SITE_KNOBS = (
    *STARTER_KNOBS,
    *(f"STARTER.{knob}" for knob in STARTER_KNOBS),
    *("SINGULARITY_JOB", "SINGULARITY_IMAGE_EXPR", "SINGULARITY_BIND_EXPR"),
)

# Part of HTCondor's unit and not one of its own, so that it follows whatever else must precede HTCondor.
_BOOT_TEXT = f"""{HEADER}[Unit]
Wants=docker.service
After=docker.service

[Service]
ExecStartPre=-{paths.CDI_REFRESH}
TimeoutStartSec=300
"""


def observe(site: Config | None, hardware: GpuReport, docker_settings: Mapping[str, Any] | None) -> Containers:
    """Docker is looked at only where the site wants it, which it says with settings, even empty ones."""
    return Containers(
        apptainer=Apptainer(
            configured=_executable(site.value("SINGULARITY")) if site else None,
            system=_executable("apptainer") or _executable("singularity"),
            lacks_sif_test=site is not None and sif_test.is_missing(site),
        ),
        docker=None if docker_settings is None else _docker(hardware, docker_settings),
        next_docker=os.readlink(NEXT_DOCKER) if os.path.islink(NEXT_DOCKER) else None,
        gpu_enter=os.readlink(paths.GPU_ENTER_ON_PATH) if paths.GPU_ENTER_ON_PATH.is_symlink() else None,
        ssh_library_misplaced=_ssh_library_misplaced(),
        job_wrapper=_installed_text(paths.JOB_WRAPPER),
        session_files={str(path): _installed_text(path) for path in (paths.SESSION_START, paths.SSHD_TEMPLATE)},
        site_sshd_template=_site_sshd_template(site) if site else None,
    )


def install_cdi(check_mode: bool) -> dict[str, Any]:
    """The unit waits for the next daemon-reload or boot, since a reload can take GPUs from running containers."""
    hardware, spec = survey(PROBE_SECONDS), Path(CDI_SPEC)
    stale, before, unit = cdi.why_stale(hardware), read_text(spec) or "", read_text(paths.CDI_AT_BOOT)
    if not check_mode:
        if unit != _BOOT_TEXT:
            write_atomically(paths.CDI_AT_BOOT, _BOOT_TEXT)
        if stale:
            cdi.refresh(hardware)
    after = f"(written anew, since it {stale})\n" if stale and check_mode else read_text(spec) or ""
    diff = [
        {"before_header": str(path), "after_header": str(path), "before": old, "after": new}
        for path, old, new in ((paths.CDI_AT_BOOT, unit or "", _BOOT_TEXT), (spec, before, after))
        if old != new
    ]
    return {"changed": bool(diff), "diff": diff}


def _docker(hardware: GpuReport, settings: Mapping[str, Any]) -> Docker:
    stale = cdi.why_stale(hardware)
    return dataclasses.replace(
        docker_daemon.observe(settings),
        admits_condor=in_docker_group(),
        has_toolkit=cdi.find_toolkit() is not None,
        cdi_exists=os.path.exists(CDI_SPEC),
        cdi_stale=stale,
        cdi_problems=[] if stale else list(cdi.standing_problems(hardware)),
        cdi_at_boot=read_text(paths.CDI_AT_BOOT) == _BOOT_TEXT,
    )


def _ssh_library_misplaced() -> bool:
    link = paths.SSH_LIBRARY_LINK
    return paths.SSH_LIBRARY.exists() and link.parent.is_dir() and not os.path.lexists(link)


def in_docker_group() -> bool:
    try:
        return DAEMON_USER in grp.getgrnam("docker").gr_mem
    except KeyError:
        return False


def _executable(name: str) -> str | None:
    return shutil.which(name, path=SYSTEM_PATH) if name else None


def _site_sshd_template(site: Config) -> str | None:
    stock = Path(site.value("LIB"), "condor_ssh_to_job_sshd_config_template")
    return read_text(Path(site.value(SSHD_TEMPLATE_KNOB) or stock))


def _installed_text(path: Path) -> str | None:
    """None also where the place, owner or mode is not as installed."""
    is_safe = path.exists() and path.stat().st_uid == 0 and path.stat().st_mode & 0o7777 == 0o755
    return read_text(path) if is_safe and is_in_exec_dir(path) else None
