"""HTCondor's own settings for Docker jobs, from the variables of container_runtime."""

from __future__ import annotations

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from ....module_utils._condor import releases
from ....module_utils._condor.version import parse_version
from ....module_utils._protocol.observation import Observation
from ....module_utils._system.errors import Problem

_MIB = 1024**2
_SIZE = re.compile(r"(?P<number>[0-9]{1,15}(\.[0-9]{1,9})?) *((?P<unit>[kmgt])(i?b?)|b?)")
_SHARE = re.compile(r"(?P<percent>100|[1-9][0-9]?) *%")


def shm_size_expression(size: str) -> str | None:
    """In bytes, since the starter exits on a unit. Units are Docker's, so 1G is 1024M. None if it is no size."""
    size = size.strip().lower()
    share, fixed = _SHARE.fullmatch(size), _SIZE.fullmatch(size)
    if share:
        return f"MY.Memory * {_MIB} * {share['percent']} / 100"
    if not fixed:
        return None
    amount = int(Decimal(fixed["number"]) * 1024 ** " kmgt".index(fixed["unit"] or " "))
    # Less than a MiB is a number whose unit was forgotten.
    return str(amount) if _MIB <= amount < 1024**5 else None


def docker_knobs(settings: Mapping[str, Any]) -> dict[str, str]:
    """A variable that is not set leaves the site's own line in force."""
    size, trust = settings["container_runtime_docker_shm_size"], settings["container_runtime_docker_trust_local_images"]
    knobs = {
        "DOCKER_SHM_SIZE": None if size is None else shm_size_expression(size),
        "DOCKER_TRUST_LOCAL_IMAGES": None if trust is None else str(trust).lower(),
    }
    return {name: value for name, value in knobs.items() if value}


def local_image_problems(node: Observation, settings: Mapping[str, Any]) -> list[Problem]:
    if not settings["container_runtime_docker_trust_local_images"] or not node.htcondor:
        return []
    version, capability = parse_version(node.htcondor.version), releases.RUNS_LOCAL_DOCKER_IMAGES
    if not version or releases.has(version, capability):
        return []
    message = f"HTCondor {version} pulls every Docker image, and ignores container_runtime_docker_trust_local_images."
    remedy = f"Put the images in a registry, or upgrade HTCondor. The setting works from {capability.releases}."
    return [Problem("docker_pulls_every_image", message, remedy)]
