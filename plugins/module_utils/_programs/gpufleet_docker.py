"""HTCondor's DOCKER. The starter parses Docker's output, so this says nothing unless it refuses a job."""

from __future__ import annotations

import os
import sys

from .._containers import docker_arguments
from .._containers.locations import CDI_SPEC, NEXT_DOCKER

# Docker's own status for a failure that is not the container's.
_REFUSED = 125


def main(arguments: list[str]) -> int:
    if arguments == ["--help"]:
        sys.stdout.write(f"Runs {NEXT_DOCKER} for HTCondor, giving each container the GPUs of its slot.\n")
        return 0
    try:
        verb, words = "".join(arguments[:1]), arguments[1:]
        docker_arguments.check_images(verb, words)
        if verb == "create":
            arguments = [verb, *create_arguments(words)]
        docker = os.readlink(NEXT_DOCKER)
        if verb == "exec" and _served_gpu_enter(docker, words):
            return 0
        os.execv(docker, [docker, *arguments])
    except docker_arguments.Refusal as refusal:
        sys.stderr.write(f"{refusal}\n")
    except OSError as error:
        message = f"The program behind {NEXT_DOCKER} cannot be run ({error})."
        refusal_text = docker_arguments.Refusal("docker_missing", message, "The administrator runs the site playbook.")
        sys.stderr.write(f"{refusal_text}\n")
    return _REFUSED


def create_arguments(words: list[str], spec_path: str = CDI_SPEC) -> list[str]:
    options, rest = docker_arguments.split_create(words)
    ids = docker_arguments.assigned_ids(options)
    return [*docker_arguments.with_gpus(options, _supply(ids, spec_path) if ids else []), *rest]


def _served_gpu_enter(docker: str, words: list[str]) -> bool:
    from .._containers import docker_exec  # noqa: PLC0415 - slow to import, and only sessions need it

    channel = docker_exec.channel_on_input()
    if channel:
        docker_exec.serve(channel, docker, docker_arguments.container_of_exec(words))
    return bool(channel)


def _supply(ids: list[str], spec_path: str) -> list[str]:
    # Importing json costs half as much again as starting Python, and most calls do without it.
    from .._containers.cdi_file import InstalledSpec  # noqa: PLC0415

    try:
        spec = InstalledSpec(spec_path)
    except (OSError, ValueError) as error:
        raise docker_arguments.unavailable(f"its CDI spec cannot be read ({error})") from error
    uuids = docker_arguments.resolve(ids, spec.devices)
    missing = spec.missing_paths(uuids)
    if missing:
        raise docker_arguments.unavailable(f"its CDI spec names {missing[0]}, which is gone")
    return uuids
