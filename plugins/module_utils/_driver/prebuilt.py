"""Recognises a driver whose kernel modules come built and signed, and knows what their packages are called."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from .._packages.model import Installed, fits, version_key
from . import family

# Ubuntu has a package for each kernel, and a metapackage for each kind of kernel. Both have the kernel's version.
_UBUNTU = re.compile(r"(?P<stem>linux-modules-nvidia-(?P<series>(?P<branch>\d{3})(-server)?)(-open)?)-.+")
# Red Hat and NVIDIA have one for each kernel and driver version. AlmaLinux's serves every kernel that it fits.
_FOR_ONE_KERNEL = re.compile(r"(?P<stem>kmod-(64k-)?nvidia(-open)?)-\d{3}(\.\d+)+-\d.*")
_MODULE_PACKAGE = (
    r"linux-(modules|objects)-nvidia-\d{3}-.+|linux-signatures-nvidia-.+|kmod-(64k-)?nvidia.*|.*-open-kmod"
)


@dataclass(frozen=True)
class Prebuilt:
    # The package that has the driver's version.
    kernel_part: str
    # The name of the modules' package, with the blanks that package_name fills in.
    pattern: str


def find(installed: Mapping[str, Installed]) -> Prebuilt | None:
    """None also where the node builds modules as well, since those are the ones that it loads."""
    members = family.members(installed)
    if any(map(builds_modules, members)):
        return None
    for name in sorted(installed, key=lambda name: version_key(installed[name].version), reverse=True):
        ubuntu, for_one_kernel = _UBUNTU.fullmatch(name), _FOR_ONE_KERNEL.fullmatch(name)
        common = f"nvidia-kernel-common-{ubuntu['series']}" if ubuntu else "nvidia-kmod-common"
        # The packages of a branch that has ended only lead to the next.
        if ubuntu and common in members and fits(members[common].version, ubuntu["branch"]):
            return Prebuilt(common, ubuntu["stem"] + "-{release}")
        if for_one_kernel and common in members:
            return Prebuilt(common, for_one_kernel["stem"] + "-{version}-{kernel}")
    part = family.kernel_part(members)
    return Prebuilt(part, part) if part and is_module_package(part) else None


def package_name(pattern: str, version: str, release: str) -> str:
    """For the kernel 5.14.0-570.12.1.el9_6.x86_64, {kernel} is 5.14.0-570.12.1."""
    return pattern.format(version=version, release=release, kernel=release.partition(".el")[0])


def ubuntu_series(pattern: str) -> str | None:
    """Such as 580-server, which the names of the driver's other packages hold too."""
    found = _UBUNTU.fullmatch(pattern)
    return found["series"] if found else None


def is_module_package(name: str) -> bool:
    return bool(re.fullmatch(_MODULE_PACKAGE, name)) and not builds_modules(name)


def builds_modules(name: str) -> bool:
    return name.startswith("akmod-") or ("dkms" in name and "no-dkms" not in name)
