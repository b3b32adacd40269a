"""What DKMS needs beside a kernel's headers: that kernel's compiler, and headers for the kernels still to come."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from .._packages.model import Installed, Manager
from .._system.files import read_text
from .._system.process import SYSTEM_PATH
from . import kernel_packages
from .request import Resolution


def with_toolchain(resolution: Resolution, manager: Manager) -> Resolution:
    compilers = manager.offers(set(filter(None, map(missing_compiler, resolution.kernels))))
    more = {**dict.fromkeys(compilers), **missing_header_metapackages(manager, manager.installed())}
    return replace(resolution, wish=replace(resolution.wish, install={**more, **resolution.wish.install}))


def missing_compiler(release: str, root: str = "") -> str | None:
    """The package of the compiler that built that kernel. Ubuntu's headers do not depend on it."""
    places = (f"/boot/config-{release}", f"/lib/modules/{release}/config", f"/lib/modules/{release}/build/.config")
    config = "\n".join(read_text(Path(root + place)) or "" for place in places)
    named = re.search(r'^CONFIG_CC_VERSION_TEXT="(\S*?((?:gcc|clang)(?:-\d+)?)) ', config, re.MULTILINE)
    path = ":".join(root + folder for folder in SYSTEM_PATH.split(":"))
    return named[2] if named and not shutil.which(os.path.basename(named[1]), path=path) else None


def missing_header_metapackages(manager: Manager, installed: Mapping[str, Installed]) -> dict[str, str | None]:
    """Without them, an unattended update brings a kernel that DKMS cannot build for.

    At the image's own version if that can be had, so that nothing is built now for a kernel that the node lacks.
    """
    images = kernel_packages.image_metapackages(installed)
    versions = {name.replace("-image-", "-headers-", 1): installed[name].version for name in images}
    return {
        name: versions[name] if versions[name] in {offer.version for offer in offers} else None
        for name, offers in manager.offers(versions.keys() - installed.keys()).items()
        if name in versions
    }
