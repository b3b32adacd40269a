"""The source of the programs that stay on a node."""

from __future__ import annotations

import functools
from pathlib import Path

_MODULE_UTILS = Path(__file__).parents[1] / "module_utils"
_PACKAGES = (
    "_system",
    "_gpu",
    "_condor",
    "_protocol",
    "_firewall",
    "_containers",
    "_mig",
    "_selftest",
    "_session",
    "_node",
    "_programs",
)


@functools.cache
def program_sources() -> dict[str, str]:
    files = (path for package in _PACKAGES for path in sorted((_MODULE_UTILS / package).rglob("*.py")))
    return {str(path.relative_to(_MODULE_UTILS)): path.read_bytes().decode() for path in files}
