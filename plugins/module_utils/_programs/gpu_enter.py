"""Opens a shell or runs a command where this session's job runs: in its container, or else on the node."""

from __future__ import annotations

import argparse
import os
from collections.abc import Mapping, Sequence

from .._session import apptainer, docker, foreground, namespaces
from .._session.containers import MARKER, Container, find_containers, likeliest
from .._session.job import Job
from .._session.processes import Process, job_processes, read_processes
from .._system.errors import Failure, Problem

# As `env` and `docker run` do, to tell its own failures from the command's.
OWN_FAILURE = 125
_FROM_THE_SESSION = ("TERM", "DISPLAY", "XAUTHORITY", "SSH_AUTH_SOCK")


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="gpu-enter", description=__doc__, allow_abbrev=False)
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--image", help="start a container of this image, with the job's GPUs and scratch directory")
    where.add_argument("--pid", type=int, help="where the job runs several containers, the one with this process")
    # For the start of a session: succeeds if the job has one Apptainer container, which can be joined.
    where.add_argument("--can-join", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("command", nargs=argparse.REMAINDER, help="by default a shell")
    options = parser.parse_args(arguments)
    command = options.command[1:] if options.command[:1] == ["--"] else options.command
    try:
        return _try_joining() if options.can_join else _run(command, options.image, options.pid)
    except Failure as failure:
        foreground.say(str(failure))
    except OSError as error:
        remedy = "Try again if the job was just starting or ending a container. Otherwise use --image."
        foreground.say(str(Problem("cannot_enter", f"The container cannot be entered: {error}.", remedy)))
    return OWN_FAILURE


def _try_joining() -> int:
    table = read_processes()
    container = _choose(job_processes(os.getpid(), table) or [], table, None)
    if not container or not namespaces.can_join(container.process.pid):
        return OWN_FAILURE
    namespaces.join(container.process.pid)
    return 0


def _run(command: Sequence[str], image: str | None, pid: int | None) -> int:
    table = read_processes()
    processes, scratch = job_processes(os.getpid(), table), os.environ.get("_CONDOR_SCRATCH_DIR")
    if not image and not pid and os.path.isdir(MARKER) and not find_containers(processes or []):
        # HTCondor has put the session in the container already.
        foreground.become(command or _shell(), os.environ)
    if processes is None or not scratch:
        raise Failure(Problem("not_in_a_job", "This is not a job's session.", "Open one with condor_ssh_to_job."))
    job = Job(scratch)
    if image:
        launch = apptainer.with_image(image, command, job, os.environ)
        foreground.become(launch.command, launch.environment)

    container = _choose(processes, table, pid)
    if not container:
        return _run_without_apptainer(command, job)
    environment = {**container.environment, **{key: os.environ[key] for key in _FROM_THE_SESSION if key in os.environ}}
    if not namespaces.can_join(container.process.pid):
        launch = apptainer.copy_of(container, command, job, environment)
        foreground.say(
            f"A setuid runtime's container cannot be entered. This is a new one of {container.image}, with the same "
            "binds and GPUs; the job's processes are not in it."
        )
        foreground.become(launch.command, launch.environment)
    namespaces.join(container.process.pid)
    return foreground.run_as_child(command or _shell(), {**environment, "PWD": os.getcwd()})


def _run_without_apptainer(command: Sequence[str], job: Job) -> int:
    if not job.is_in_container:
        foreground.say("This job runs no container now, so this runs on the node.")
        foreground.become(command or _shell(), os.environ)
    if job.wants_docker:
        return docker.run(command, job)
    raise Failure(Problem("no_container", "The job's container is just starting or has ended.", "Try again."))


def _choose(processes: Sequence[Process], table: Mapping[int, Process], pid: int | None) -> Container | None:
    containers = likeliest(find_containers([found for found in processes if pid in (None, found.pid)]), table)
    if len(containers) == 1:
        return containers[0]
    if pid is not None:
        message = f"Process {pid} is not in a container of this job."
        raise Failure(Problem("no_container", message, "Leave --pid out; gpu-enter then finds or lists them."))
    if not containers:
        return None
    message = f"This job runs several containers: {'; '.join(map(str, containers))}."
    raise Failure(Problem("several_containers", message, "Choose one with --pid."))


def _shell() -> list[str]:
    # The start-up files would be the host user's, or reset the image's PATH.
    return ["/bin/bash", "--norc"] if os.access("/bin/bash", os.X_OK) else ["/bin/sh"]
