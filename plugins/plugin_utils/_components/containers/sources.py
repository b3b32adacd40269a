"""Where Apptainer, Docker and the NVIDIA Container Toolkit come from on each platform."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ....module_utils._system.distribution import Distribution
from ....module_utils._system.errors import Failure, Problem
from ..installation import Installation, PackageFile, Platform, Repository, known_platform

TITLES = {"apptainer": "Apptainer", "docker": "Docker", "toolkit": "the NVIDIA Container Toolkit"}


@dataclass(frozen=True)
class _Upstream:
    """A mirror replaces `base`, and so is a copy of what lies below it."""

    base: str
    repository: Repository
    packages: tuple[str, ...]


def _docker(repository: Repository) -> _Upstream:
    packages = ("docker-ce", "docker-ce-cli", "containerd.io", "ca-certificates")
    return _Upstream("https://download.docker.com", repository, packages)


def _docker_apt(system: str) -> _Upstream:
    top, key = "{base}/linux/" + system, "9DC858229FC7DD38854AE2D88D81803C0EBFCD88"
    return _docker(Repository(top, f"{top}/gpg", "{codename}", "stable", key_fingerprint=key))


def _docker_dnf(system: str) -> _Upstream:
    top, key = "{base}/linux/" + system, "060A61C51B558A7F742B77AAC52FEB6B621E9F35"
    return _docker(Repository(top + "/{major}/$basearch/stable", f"{top}/gpg", None, key_fingerprint=key))


def _toolkit(path: str) -> _Upstream:
    key = "C95B321B61E88C1809C4F759DDCAE044F796ECB0"
    repository = Repository("{base}/" + path, "{base}/gpgkey", "/", None, key_fingerprint=key, signs_index_only=True)
    # This package holds the other three to its own version.
    return _Upstream("https://nvidia.github.io/libnvidia-container", repository, ("nvidia-container-toolkit",))


_PPA_KEY = "F6B0F5193D4F3301EF491FF0AFE36534FC6218AE"
_PPA_KEY_URL = f"https://keyserver.ubuntu.com/pks/lookup?op=get&options=mr&search=0x{_PPA_KEY}"

# By family, or else by package manager.
_UPSTREAM = {
    "apptainer": {
        "ubuntu": _Upstream(
            "https://ppa.launchpadcontent.net/apptainer/ppa/ubuntu",
            Repository("{base}", _PPA_KEY_URL, "{codename}", key_fingerprint=_PPA_KEY),
            ("apptainer",),
        )
    },
    "docker": {
        "debian": _docker_apt("debian"),
        "ubuntu": _docker_apt("ubuntu"),
        "centos": _docker_dnf("centos"),
        "dnf": _docker_dnf("rhel"),
    },
    "toolkit": {"apt": _toolkit("stable/deb/{debian_architecture}"), "dnf": _toolkit("stable/rpm/$basearch")},
}
# Elsewhere Apptainer has no repository of its own, so a mirror is the site's, with the site's key.
_SITE_APPTAINER = _Upstream("", Repository("{base}", "", "{codename}"), ("apptainer",))
_DISTRIBUTION = {
    "apptainer": {"apt": ["apptainer"], "dnf": ["apptainer"]},
    "docker": {
        "debian": ["docker.io", "docker-cli", "ca-certificates"],
        "ubuntu": ["docker.io", "ca-certificates"],
        # Enterprise Linux has none of its own, but a site may have subscribed the node to Docker's.
        "dnf": ["docker-ce", "docker-ce-cli", "containerd.io"],
    },
    "toolkit": {"apt": ["nvidia-container-toolkit"], "dnf": ["nvidia-container-toolkit"]},
}
_DEBIAN_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_FIRST_DEBIAN_WITH_CDI = 13
_DO_WITHOUT = "To do without it, set container_runtime_engines to a list that lacks it."


def installation(component: str, observed: Distribution, settings: Mapping[str, Any]) -> Installation:
    """Raises Failure where the component cannot be had as the variables ask."""
    prefix, title = f"container_runtime_{component}_", TITLES[component]
    chosen = {name.removeprefix(prefix): value for name, value in settings.items() if name.startswith(prefix)}
    platform = known_platform(observed)
    if not settings["gpufleet_install_packages"]:
        remedy = f"Put it in the node's image, or turn gpufleet_install_packages on. {_DO_WITHOUT}"
        message = f"{title} is not installed, and gpufleet_install_packages is false."
        raise Failure(Problem("runtime_missing", message, remedy))
    if not platform:
        message = f"The collection cannot install {title} on {observed.id} {observed.version or '(rolling)'}."
        raise Failure(
            Problem(
                "platform_unsupported",
                message,
                "Install it by hand, and run the playbook again. It then does the rest.",
            )
        )

    advice = f"Check that the node reaches the source that {prefix}source chooses, and that its key is the pinned one."
    plain = Installation(component, platform.manager, _row(_DISTRIBUTION[component], platform), advice)
    if chosen.get("package_url"):
        file = PackageFile(chosen["package_url"], chosen["package_checksum"])
        if platform.manager != "apt":
            raise _no_source(f"{prefix}package_url is for apt platforms.", f"Use {prefix}source on this node.")
        return dataclasses.replace(plain, package_file=file, advice=f"Check {prefix}package_url and its checksum.")
    if chosen["source"] == "distribution":
        if (component, observed.id) == ("docker", "debian") and int(platform.words["major"]) < _FIRST_DEBIAN_WITH_CDI:
            raise _no_source(f"Debian {observed.version}'s Docker has no CDI.", f"Set {prefix}source to upstream.")
        return plain
    upstream = _row(_UPSTREAM[component], platform)
    if not upstream and chosen["source"] == "upstream":
        if platform.manager == "dnf":
            return dataclasses.replace(plain, **platform.epel)
        raise _no_source(
            "Apptainer publishes no signed repository for Debian.",
            f"Set {prefix}package_url and {prefix}package_checksum to a .deb from Apptainer's releases, "
            f"or name a mirror. {_DO_WITHOUT}",
        )
    upstream = upstream or _SITE_APPTAINER
    repository = _repository(upstream, platform, chosen)
    if not repository.key_url or not repository.key_fingerprint:
        raise _no_source(
            f"The key of {repository.url} is unknown.", f"Set {prefix}key_url and {prefix}key_fingerprint."
        )
    return dataclasses.replace(plain, packages=list(upstream.packages), repository=repository)


def _repository(upstream: _Upstream, platform: Platform, chosen: Mapping[str, Any]) -> Repository:
    architecture = platform.words["architecture"]
    words = {
        **platform.words,
        "base": (chosen["mirror_url"] or upstream.base).rstrip("/"),
        "debian_architecture": _DEBIAN_ARCHITECTURES.get(architecture, architecture),
    }
    usual = upstream.repository
    return dataclasses.replace(
        usual,
        url=usual.url.format(**words),
        suite=usual.suite and usual.suite.format(**words),
        key_url=chosen["key_url"] or usual.key_url.format(**words),
        key_fingerprint=(chosen["key_fingerprint"] or usual.key_fingerprint or "").replace(" ", "").upper(),
    )


def _row(table: Mapping[str, Any], platform: Platform) -> Any:
    return table.get(platform.family) or table.get(platform.manager)


def _no_source(message: str, remedy: str) -> Failure:
    return Failure(Problem("runtime_source_missing", message, remedy))
