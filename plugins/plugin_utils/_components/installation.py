"""What a role hands to maintenance's install.yml: packages, and where they come from."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ...module_utils._system.distribution import Distribution

_EPEL = "https://dl.fedoraproject.org/pub/epel"
_REBUILD = {"prerequisites": ["epel-release"], "enable_repositories": ["crb"]}
# By the ID in os-release, or else its ID_LIKE: the package manager, and what it takes to use EPEL.
_FAMILIES: dict[str, tuple[str, dict[str, list[str]]]] = {
    "debian": ("apt", {}),
    "ubuntu": ("apt", {}),
    "almalinux": ("dnf", _REBUILD),
    "rocky": ("dnf", _REBUILD),
    "centos": ("dnf", _REBUILD),
    "rhel": (
        "dnf",
        {
            "prerequisites": [_EPEL + "/epel-release-latest-{major}.noarch.rpm"],
            "prerequisite_keys": [_EPEL + "/RPM-GPG-KEY-EPEL-{major}"],
            "enable_repositories": ["codeready-builder-for-rhel-{major}-{architecture}-rpms"],
        },
    ),
}


@dataclass(frozen=True)
class Repository:
    url: str
    key_url: str
    suite: str | None
    component: str | None = "main"
    key_checksum: str | None = None
    key_fingerprint: str | None = None
    # For dnf. Otherwise the packages are signed.
    signs_index_only: bool = False


@dataclass(frozen=True)
class PackageFile:
    url: str
    checksum: str


@dataclass(frozen=True)
class Installation:
    """`name` names the repository's files. `code` and `advice` are the problem's if the installation fails."""

    name: str
    manager: str
    packages: list[str]
    advice: str
    repository: Repository | None = None
    package_file: PackageFile | None = None
    prerequisite_keys: list[str] = field(default_factory=list)
    prerequisites: list[str] = field(default_factory=list)
    enable_repositories: list[str] = field(default_factory=list)
    code: str = "install_failed"


@dataclass(frozen=True)
class Platform:
    family: str
    manager: str
    distribution: Distribution

    @property
    def words(self) -> dict[str, Any]:
        """For str.format in the tables: the distribution's fields, and its `major` version."""
        return {**vars(self.distribution), "major": str(self.distribution.version).partition(".")[0]}

    @property
    def epel(self) -> dict[str, Any]:
        """Arguments for Installation."""
        columns = _FAMILIES[self.family][1]
        return {column: [name.format(**self.words) for name in names] for column, names in columns.items()}


def known_platform(observed: Distribution) -> Platform | None:
    """None also for a rolling release, for which nobody publishes packages."""
    family = next((name for name in (observed.id, *observed.like) if name in _FAMILIES), None)
    if not family or not observed.version:
        return None
    return Platform(family, _FAMILIES[family][0], observed)
