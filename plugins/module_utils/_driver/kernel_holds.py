"""Holds the kernel where the modules are prebuilt. The next kernel may have modules only for the next driver."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from .._packages.model import Installed, Manager, upstream, version_key
from .._system.files import read_text, write_atomically
from . import kernel_packages, prebuilt

# The holds that are ours. One that the site had set is never released.
_RECORD = Path("/var/lib/gpufleet/packages/driver-kernel-holds")


def wanted(installed: Mapping[str, Installed]) -> set[str]:
    if not prebuilt.find(installed):
        return set()
    # The modules' metapackage would bring a kernel too, and one without its extra modules.
    modules = [name for name in installed if re.fullmatch(r"linux-modules-nvidia-\d{3}-(?!.*\d+\.\d+\.\d+-\d).+", name)]
    return {*kernel_packages.image_metapackages(installed), *modules, *_newest_rpms(installed)}


def ours() -> set[str]:
    return set((read_text(_RECORD) or "").split())


def releasable(installed: Collection[str]) -> set[str]:
    """dnf's locks outlive their packages, and apt's cannot be named without them."""
    return {name for name in ours() if name in installed or name.startswith("kernel")}


def are_in_order(installed: Mapping[str, Installed]) -> bool:
    names = wanted(installed)
    return ours() <= names and all(installed[name].held for name in names)


def put_in_order(manager: Manager) -> None:
    installed = manager.installed()
    names, before = wanted(installed), ours()
    manager.release(sorted(releasable(installed) - names))
    unheld = {name for name, package in manager.installed().items() if name in names and not package.held}
    after = (before & names) | unheld
    if after != before:
        write_atomically(_RECORD, "".join(f"{name}\n" for name in sorted(after)))
    manager.hold(sorted(unheld))


def _newest_rpms(installed: Mapping[str, Installed]) -> list[str]:
    """All parts of the kernel, since dnf fails if it can upgrade some and not the rest."""
    series = {upstream(installed[key].version) for key in installed if re.match(r"kernel(-\w+)?-core-\d", key)}
    parts = [key for key in installed if key.startswith("kernel") and upstream(installed[key].version) in series]
    parts.sort(key=lambda key: version_key(installed[key].version))
    return list({re.sub(r"-\d+\..*", "", key): key for key in parts}.values())
