"""Where each platform gets NVIDIA's driver, and what its compute-only packages are called there."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ....module_utils._driver.family import OPEN
from ....module_utils._system.distribution import Distribution
from ..installation import Platform, Repository, known_platform

NVIDIA, DISTRIBUTION, MIRROR = "nvidia", "distribution", "mirror"
UPSTREAM_URL = "https://developer.download.nvidia.com/compute/cuda/repos"
_FIRST_PLAIN_FABRIC_MANAGER = 580
_FIRST_PLAIN_UBUNTU = 590
# NVIDIA's name for each processor that it makes a driver for.
_PROCESSORS = {"x86_64": "x86_64", "aarch64": "sbsa"}

_KEY_2022 = ("3bf863cc.pub", "EB693B3035CD5710E231E123A4B469963BF863CC")


@dataclass(frozen=True)
class Release:
    """Branches are in the order of preference: the long-term one first."""

    folder: str
    key: tuple[str, str | None]
    nvidia_branches: tuple[int, ...]
    distribution_branches: tuple[int, ...] = ()


_RELEASES = {
    ("debian", "12"): Release("debian12", _KEY_2022, (580,), (535,)),
    ("debian", "13"): Release("debian13", ("8793F200.pub", "02182E60104FCDC26EAE1B8597A5D4CB8793F200"), (590,), (550,)),
    ("ubuntu", "22"): Release("ubuntu2204", _KEY_2022, (580,), (580, 470)),
    ("ubuntu", "24"): Release("ubuntu2404", _KEY_2022, (580,), (580, 470)),
    ("el", "9"): Release("rhel9", ("D42D0685.pub", "610C7B14E068A878070DA4E99CD0A493D42D0685"), (580,)),
    # We know no full fingerprint of this key.
    ("el", "10"): Release("rhel10", ("CDF6BA43.pub", None), (580,)),
}
# The first branch of NVIDIA's repository that has compute-only packages.
_FIRST_BRANCHES = {"debian13": 590, "rhel10": 580}
_FIRST_COMPUTE_ONLY = 560
# Most names are the same in Debian's archive.
_ONLY_NVIDIAS = ("nvidia-driver-cuda", "nvidia-kernel-open-dkms", "nvidia-driver-pinning", "cuda-drivers")


@dataclass(frozen=True)
class Packages:
    kernel_part: str
    others: list[str]
    extras: list[str]
    prebuilt: str | None = None


@dataclass(frozen=True)
class Sources:
    platform: Platform
    system: str
    release: Release

    def branches(self, source: str) -> tuple[int, ...]:
        return self.release.distribution_branches if source == DISTRIBUTION else self.release.nvidia_branches

    def first_branch(self, source: str) -> int:
        """A mirror and a distribution's backports may have anything."""
        return _FIRST_BRANCHES.get(self.release.folder, _FIRST_COMPUTE_ONLY) if source == NVIDIA else 0

    def repository(self, settings: Mapping[str, Any]) -> Repository:
        processor = _PROCESSORS[self.platform.words["architecture"]]
        url = f"{(settings['nvidia_driver_mirror_url'] or UPSTREAM_URL).rstrip('/')}/{self.release.folder}/{processor}"
        key_url, (key_name, fingerprint) = settings["nvidia_driver_key_url"], self.release.key
        # A key from elsewhere is a site's own.
        fingerprint = settings["nvidia_driver_key_fingerprint"] or (None if key_url else fingerprint)
        return Repository(
            url=url,
            key_url=key_url or f"{url}/{key_name}",
            suite="/",
            component=None,
            key_fingerprint=fingerprint and fingerprint.replace(" ", "").upper(),
        )

    def packages(self, source: str, branch: int, modules: str) -> Packages:
        is_open = "-open" * (modules == OPEN)
        if self.system == "el":
            return Packages(f"kmod-nvidia-{'open' if is_open else 'latest'}-dkms", ["nvidia-driver-cuda"], [])
        if self.system == "debian" and source == DISTRIBUTION:
            libraries = ["libcuda1", "libnvidia-ml1", "nvidia-smi"]
            return Packages(f"nvidia{is_open}-kernel-dkms", libraries, ["nvidia-persistenced"])
        if self.system == "debian":
            return Packages(f"nvidia-kernel{is_open}-dkms", ["nvidia-driver-cuda"], ["nvidia-persistenced"])
        if source == DISTRIBUTION:
            headless = [f"nvidia-headless-{branch}-server{is_open}", f"nvidia-utils-{branch}-server"]
            return Packages(f"nvidia-dkms-{branch}-server{is_open}", headless, [])
        if branch >= _FIRST_PLAIN_UBUNTU:
            return Packages(f"nvidia-dkms{is_open}", ["libnvidia-compute"], ["nvidia-persistenced"])
        libraries = [f"libnvidia-compute-{branch}", f"nvidia-utils-{branch}"]
        return Packages(f"nvidia-dkms-{branch}{is_open}", libraries, ["nvidia-persistenced"])

    def fabric_manager(self, source: str, branch: int) -> str:
        if self.system == "ubuntu" and source == DISTRIBUTION:
            return f"nvidia-fabricmanager-{branch}"
        if branch >= _FIRST_PLAIN_FABRIC_MANAGER:
            return "nvidia-fabricmanager"
        return "nvidia-fabric-manager" if self.system == "el" else f"nvidia-fabricmanager-{branch}"

    def headers(self, release: str) -> str:
        return f"{'kernel-devel' if self.system == 'el' else 'linux-headers'}-{release}"

    def source_of(self, packages: Mapping[str, str]) -> str:
        """Whose packages a node has. The two must not be mixed."""
        if self.system == "debian":
            return NVIDIA if any(name.startswith(_ONLY_NVIDIAS) for name in packages) else DISTRIBUTION
        is_ubuntus = any("-server" in name or "ubuntu0." in version for name, version in packages.items())
        return DISTRIBUTION if self.system == "ubuntu" and is_ubuntus else NVIDIA


def find_sources(observed: Distribution) -> Sources | None:
    platform = known_platform(observed)
    if not platform or observed.architecture not in _PROCESSORS:
        return None
    system = platform.family if platform.manager == "apt" else "el"
    release = _RELEASES.get((system, platform.words["major"]))
    return Sources(platform, system, release) if release else None
