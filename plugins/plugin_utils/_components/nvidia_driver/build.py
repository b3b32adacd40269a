"""Decides whether a node builds its kernel modules or gets them prebuilt, and what Secure Boot asks of it."""

from __future__ import annotations

from ....module_utils._driver.family import OPEN, flavour
from ....module_utils._driver.kernels import DKMS_KEY, UBUNTU_KEY
from ....module_utils._driver.prebuilt_request import BUILD_INSTEAD
from ....module_utils._protocol.observation import NvidiaDriver, Observation
from ....module_utils._system.errors import Failure, Problem
from ..installation import Installation
from .choice import Cards
from .sources import DISTRIBUTION, NVIDIA, Packages, Sources, find_sources

DKMS, PREBUILT = "dkms", "prebuilt"
_ALMA_MODULES, _ALMA_REPOSITORY = "kmod-nvidia-open", "almalinux-release-nvidia-driver"
# `dkms generate_mok` came after Debian 12.
_NEW_KEY = (
    "openssl req -new -x509 -nodes -days 36500 -subj /CN=DKMS -newkey rsa:2048 -keyout /var/lib/dkms/mok.key "
    f"-outform DER -out {DKMS_KEY}"
)


def lacks_key(node: Observation) -> bool:
    """Secure Boot would refuse a module that is built on the node."""
    return bool(node.gpu.secure_boot) and not node.nvidia_driver.key_enrolled


def distribution_has_prebuilt(sources: Sources | None, cards: Cards, modules: str | None) -> bool:
    if sources and sources.platform.family == "almalinux":
        return modules in (None, OPEN) and not cards.objections(None, OPEN)
    return sources is not None and sources.system == "ubuntu"


def prebuilt_source(sources: Sources, asked: str | None) -> str:
    """Whose branches count. Enterprise Linux's prebuilt modules go with NVIDIA's own libraries."""
    if sources.system != "ubuntu":
        return NVIDIA if asked in (None, DISTRIBUTION) else asked
    if asked not in (None, DISTRIBUTION):
        raise _unavailable(
            f"Prebuilt modules come only from Ubuntu's own archive, and nvidia_driver_source is {asked}.",
            "Set nvidia_driver_source to distribution.",
        )
    return DISTRIBUTION


def prebuilt_packages(sources: Sources, branch: int, modules: str, driver: NvidiaDriver) -> Packages:
    """Of the same family as those that the node has."""
    present = driver.prebuilt
    if sources.system == "ubuntu":
        has_ubuntus = sources.source_of(driver.packages) == DISTRIBUTION or present
        is_desktop = has_ubuntus and not any("-server" in name for name in driver.packages)
        series, is_open = f"{branch}{'' if is_desktop else '-server'}", "-open" if modules == OPEN else ""
        libraries = [f"nvidia-headless-no-dkms-{series}{is_open}", f"nvidia-utils-{series}"]
        pattern = f"linux-modules-nvidia-{series}{is_open}-{{release}}"
        return Packages(f"nvidia-kernel-common-{series}", libraries, [], pattern)
    if present and flavour(present, str(branch)) == modules:
        return Packages(str(driver.kernel_part), ["nvidia-driver-cuda"], [], present)
    if sources.platform.family == "almalinux" and modules == OPEN:
        return Packages(_ALMA_MODULES, ["nvidia-driver-cuda"], [], _ALMA_MODULES)
    raise _unavailable(
        f"The collection knows no prebuilt {modules} modules for {sources.platform.words['id']}.",
        "If your distribution has some, install them once by hand. They are then kept and upgraded.",
    )


def alma_repository() -> Installation:
    return Installation("nvidia-driver", "dnf", [_ALMA_REPOSITORY], "Check that the node reaches AlmaLinux's extras.")


def secure_boot_problems(node: Observation, cards: Cards, modules: str) -> list[Problem]:
    """For a change that builds a module."""
    if not lacks_key(node):
        return []
    sources, key = find_sources(node.platform), node.nvidia_driver.signing_key
    if key:
        remedy = f"Run `mokutil --import {key}`"
    elif sources and sources.system == "ubuntu":
        make = "update-secureboot-policy --new-key"
        remedy = f"Install shim-signed, and make a key with `{make}`. Run `mokutil --import {UBUNTU_KEY}`"
    else:
        make = _NEW_KEY if sources and sources.release.folder == "debian12" else "dkms generate_mok"
        remedy = f"Install dkms, mokutil and openssl, and make a key with `{make}`. Run `mokutil --import {DKMS_KEY}`"
    remedy += ", reboot and confirm at the console. Or turn Secure Boot off."
    if distribution_has_prebuilt(sources, cards, modules):
        remedy = (
            f"Set nvidia_driver_build to prebuilt: the distribution's signed modules need no key. Otherwise: {remedy}"
        )
    message = "Secure Boot is on, and no key that DKMS signs with is enrolled, so the kernel would refuse the module."
    return [Problem("secure_boot_key", message, remedy)]


def _unavailable(message: str, remedy: str) -> Failure:
    return Failure(Problem("prebuilt_unavailable", message, f"{remedy} {BUILD_INSTEAD}"))
