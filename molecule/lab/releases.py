"""The releases of HTCondor that lab nodes can run. Each comes with the Debian suite that carries it."""

from __future__ import annotations

import os

import yaml

from . import paths
from .host import LabError

RECIPE = yaml.safe_load((paths.SOURCE / "packages.yml").read_text())
SUITES: dict[str, str] = RECIPE["releases"]
DEFAULT = next(iter(SUITES))
STABLE_SUITE: str = RECIPE["stable"]["suite"]
TESTING_SUITE: str = RECIPE["testing"]
VARIABLE = "GPUFLEET_LAB_RELEASE"


def choose(of_node: str | None, of_scenario: str | None, where: str) -> str:
    """A node's own release is part of its test, so the variable replaces only the scenario's."""
    release = of_node or os.environ.get(VARIABLE) or of_scenario or DEFAULT
    if release not in SUITES:
        raise LabError(f"{where}: the lab has no HTCondor {release}. It has {' and '.join(SUITES)}.")
    return release
