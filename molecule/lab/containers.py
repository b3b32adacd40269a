"""Jobs that run in the lab's job image, which has Python, Bash and coreutils and no GPU library."""

from __future__ import annotations

import hashlib
import json
from typing import Any

from . import cache, job_image, jobs, mirror
from .node import Node

DOCKER_IMAGE = "lab/job:1"
SANDBOX = str(job_image.SANDBOX)
SIF = str(job_image.SIF)

_NO_NETWORK = "docker_network_type = none\n"
# Submit descriptions, by the way in which a job asks for its container.
UNIVERSES = {
    "vanilla": "",
    "docker": f"universe = docker\ndocker_image = {DOCKER_IMAGE}\n{_NO_NETWORK}",
    "singularity_image": f'+SingularityImage = "{SANDBOX}"\n',
    "container": f"universe = container\ncontainer_image = {SIF}\ntransfer_container = false\n",
    "container_docker": f"universe = container\ncontainer_image = docker://{DOCKER_IMAGE}\n{_NO_NETWORK}",
}


def load_docker_image(node: Node, name: str = DOCKER_IMAGE, *changes: str) -> None:
    """The lab has no registry. `changes` are Dockerfile lines, such as `ENV A=b`."""
    options = "".join(f" --change '{change}'" for change in changes)
    node.run(f"docker image inspect {name} >/dev/null 2>&1 || docker import{options} {job_image.TARBALL} {name}")


def gpu_report(node: Node, universe: str, gpus: int = 1) -> dict[str, Any]:
    """Runs a job in one of UNIVERSES, and returns what jobs.gpu_report does."""
    if "docker" in universe:
        load_docker_image(node)
    return dict(json.loads(jobs.submit_gpu_report(node, gpus, UNIVERSES[universe]).output()))


def apptainer_package() -> dict[str, str]:
    """The `url` and `checksum` of the mirror's Apptainer package."""
    (file,) = (cache.MIRROR / "apptainer/pool").glob("*.deb")
    return {
        "url": f"http://{mirror.HOST_NAME}/{file.relative_to(cache.MIRROR)}",
        "checksum": f"sha256:{hashlib.sha256(file.read_bytes()).hexdigest()}",
    }
