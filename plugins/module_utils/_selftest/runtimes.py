"""Starts the probe on one GPU as a job would be started: bare, in Apptainer or in Docker."""

from __future__ import annotations

import os
import pwd
import tarfile
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from .._containers.locations import CDI_KIND, CDI_SPEC
from .._system.disk import writing
from .._system.errors import Failure
from .._system.process import SYSTEM_PATH, Outcome, run
from .container_root import PROBE_SOURCE, PYTHON_COMMAND
from .verdict import APPTAINER, BARE, DOCKER, runtime_failed

_PROBE_COMMAND = (*PYTHON_COMMAND, "-")
_DOCKER_NAME = "gpufleet-selftest"


def _cuda_settings(gpu: str) -> dict[str, str]:
    return {"CUDA_VISIBLE_DEVICES": gpu, "CUDA_CACHE_DISABLE": "1"}


@dataclass
class Runtime:
    """The bare node. Like a job, the probe gets nothing from a login shell."""

    user: str | None
    seconds: float
    environment: Mapping[str, str] = field(default_factory=lambda: {"PATH": SYSTEM_PATH})
    name = BARE

    def run_probe(self, gpu: str) -> Outcome:
        return self._as_user(*_PROBE_COMMAND, settings=_cuda_settings(gpu))

    def _as_user(self, *command: str, settings: Mapping[str, str]) -> Outcome:
        environment = {**self.environment, **settings}
        return run(command, timeout=self.seconds, env=environment, user=self.user, stdin=PROBE_SOURCE)


@dataclass
class ContainerRuntime(Runtime):
    program: str = ""
    root: Path = Path()

    def prepare(self) -> None:
        """Called once the root is built. Raises Failure."""

    def clean_up(self) -> None:
        """Also after a failure."""


class Apptainer(ContainerRuntime):
    name = APPTAINER

    def run_probe(self, gpu: str) -> Outcome:
        # No PID namespace, which some sites cannot have. HTCondor falls back on these options too.
        options = ("--nv", "--contain", "--ipc", "--no-home", "--pwd", "/")
        command = (self.program, "--silent", "exec", *options, str(self.root), *_PROBE_COMMAND)
        return self._as_user(*command, settings=_cuda_settings(gpu))


class Docker(ContainerRuntime):
    name = DOCKER

    def prepare(self) -> None:
        self.clean_up()
        with writing(tempfile.gettempdir()), tempfile.NamedTemporaryFile(suffix=".tar") as file:
            with tarfile.open(fileobj=file, mode="w") as archive:
                archive.add(self.root, ".")
            file.flush()
            outcome = self._docker("import", file.name, _DOCKER_NAME)
        if not outcome.ok:
            raise Failure(runtime_failed(self.name, f"`docker import` {outcome.describe()}"))

    def run_probe(self, gpu: str) -> Outcome:
        account = pwd.getpwnam(self.user or "nobody")
        # Without a spec of ours, the site may have the toolkit's.
        kind = CDI_KIND if os.path.exists(CDI_SPEC) else "nvidia.com/gpu"
        options = [
            *("--rm", "--interactive", "--pull=never", "--log-driver=none", f"--label={_DOCKER_NAME}"),
            *("--network=none", "--cap-drop=all", "--security-opt=no-new-privileges"),
            *(f"--user={account.pw_uid}:{account.pw_gid}", f"--device={kind}={gpu}"),
            *(f"--group-add={group}" for group in os.getgrouplist(account.pw_name, account.pw_gid)),
            *(f"--env={name}={value}" for name, value in _cuda_settings(gpu).items()),
        ]
        return self._docker("run", *options, _DOCKER_NAME, *_PROBE_COMMAND, stdin=PROBE_SOURCE)

    def clean_up(self) -> None:
        """A container outlives a client that was killed, in this run or an earlier one."""
        left = self._docker("ps", "--all", "--quiet", f"--filter=label={_DOCKER_NAME}")
        if left.stdout.split():
            self._docker("rm", "--force", *left.stdout.split())
        if left.ok:
            self._docker("rmi", _DOCKER_NAME)

    def _docker(self, *arguments: str, stdin: bytes = b"") -> Outcome:
        return run([self.program, *arguments], timeout=self.seconds, env=self.environment, stdin=stdin)
