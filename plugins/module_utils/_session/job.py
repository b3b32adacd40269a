"""What a session can know about its job, from the ads in the scratch directory."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from .._condor import releases
from .._condor.classad import Ad, parse_ad, split_list
from .._condor.tools import run_tool
from .._condor.version import parse_version
from .._system.errors import Problem
from .._system.files import read_text


@dataclass(frozen=True)
class Job:
    scratch: str

    @property
    def has_gpus(self) -> bool:
        return bool(self._ad(".machine.ad").text("AssignedGPUs"))

    @property
    def is_in_container(self) -> bool:
        """In one of HTCondor's own. The starter listens here for sessions that are to enter it."""
        return Path(self.scratch, ".docker_sock").exists()

    @property
    def wants_docker(self) -> bool:
        ad = self._ad(".job.ad")
        return ad.get("WantDocker") is True or ad.get("WantDockerImage") is True

    def site_binds(self) -> list[str]:
        """What HTCondor mounts in every job's container, as far as it does not depend on the job."""
        expression = run_tool("condor_config_val", "SINGULARITY_BIND_EXPR").stdout.strip()
        if not expression:
            return []
        value = run_tool("condor_status", "-ads", f"{self.scratch}/.machine.ad", "-af", expression).stdout
        return [bind for bind in split_list(value) if bind.startswith("/") and os.path.exists(bind.partition(":")[0])]

    def ways_into_docker(self) -> Problem:
        """For a node without the Docker wrapper."""
        ad = self._ad(".job.ad")
        version = parse_version(self._ad(".machine.ad").text("CondorVersion"))
        job_id, fix = f"{ad.get('ClusterId')}.{ad.get('ProcId')}", releases.SSH_COMMAND_IN_CONTAINER
        if version and releases.has(version, fix):
            commands = f"So does `condor_ssh_to_job {job_id} COMMAND`, but the command's exit status is lost."
        else:
            commands = (
                f"On HTCondor {version or 'of this age'} a command given to condor_ssh_to_job runs on the host; from "
                f"{fix.releases} it runs inside."
            )
        return Problem(
            "docker_job",
            "This job runs in Docker, and this node lacks the Docker wrapper through which gpu-enter gets in.",
            f"`condor_ssh_to_job {job_id}`, with no command, runs in the container if it has /bin/bash. {commands}",
        )

    def _ad(self, name: str) -> Ad:
        return parse_ad(read_text(Path(self.scratch, name)) or "")[0]
