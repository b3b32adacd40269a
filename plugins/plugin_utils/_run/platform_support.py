"""Tells the platforms on which nothing of the collection can work, before anything is tried on them."""

from __future__ import annotations

import re

from ...module_utils._system.distribution import Distribution
from ...module_utils._system.errors import Problem
from .._components.installation import known_platform

OLDEST_PYTHON = (3, 9)
_OLDEST_EL = 9


def release_problem(platform: Distribution) -> Problem | None:
    if platform.has_systemd is False:
        return Problem(
            "platform_unsupported",
            "The node has no systemd, with which the collection starts HTCondor, the driver and the health check.",
            "Install a distribution with systemd on the node, or take it out of the inventory.",
        )
    known = known_platform(platform)
    major = known.words["major"] if known and known.manager == "dnf" else ""
    if not major.isdigit() or int(major) >= _OLDEST_EL:
        return None
    return Problem(
        "platform_unsupported",
        f"The node runs {platform.id} {platform.version}, which is too old, even with a newer Python.",
        f"Install Enterprise Linux {_OLDEST_EL} or later on the node, or take it out of the inventory.",
    )


def python_problem(interpreter: str, answer: str) -> Problem | None:
    """`answer` is what the interpreter printed when asked for its version."""
    found = re.search(r"^Python ((\d+)\.(\d+)\S*)", answer, re.MULTILINE)
    if found and (int(found[2]), int(found[3])) >= OLDEST_PYTHON:
        return None
    oldest = ".".join(map(str, OLDEST_PYTHON))
    cause = f"is Python {found[1]}" if found else "cannot be run"
    return Problem(
        "python_unsupported",
        f"The collection needs Python {oldest} or later on the node, and {interpreter} {cause}.",
        "Install such a Python for all users of the node, and name it in ansible_python_interpreter.",
    )
