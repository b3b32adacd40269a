"""dnf holds packages only with a plugin, which each role that holds some sees to."""

from __future__ import annotations

from dataclasses import replace

from ...module_utils._system.errors import Problem
from .installation import Installation


def with_plugin(installation: Installation | None, name: str, packages: list[str]) -> Installation:
    """What the role installs anyway, and the plugin's packages."""
    planned = installation or Installation(
        name, "dnf", [], "Check that the node reaches its distribution's repositories."
    )
    return replace(planned, packages=[*planned.packages, *packages])


def not_held(code: str, held: str, packages: list[str]) -> Problem:
    message = f"dnf ignores the locks on {held}, since {', '.join(packages)} is missing."
    return Problem(code, message, "Put it in the node's image, or turn gpufleet_install_packages on.")
