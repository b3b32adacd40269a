"""Turns what the plan asks for into a transaction for this node's package manager."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .._packages.model import Installed, Manager, Offer, Wish, fits, upstream, version_key
from .._system.errors import Failure, Problem
from .._system.files import digest
from . import family

_NVIDIA_HOSTS = ("developer.download.nvidia.", "/compute/cuda/repos/")
_LATER_FIELDS = ("minimum", "prebuilt")


@dataclass(frozen=True)
class Request:
    """A driver to install, or the installed one to complete."""

    # A branch or a whole version.
    version: str
    kernel_part: str
    # More packages at the same version, and then some at any.
    packages: list[str] = field(default_factory=list)
    extras: list[str] = field(default_factory=list)
    # The package name by kernel release. The first kernel is the one that will boot.
    headers: list[list[str]] = field(default_factory=list)
    # An address, "distribution", or None for whichever repository has it.
    origin: str | None = None
    advice: str = ""
    # The lowest version that will do.
    minimum: str | None = None
    # The name of the prebuilt modules' package, as prebuilt.package_name takes it.
    prebuilt: str | None = None

    @property
    def fingerprint(self) -> str:
        """Without the later fields it is what earlier releases stored, so that a change in progress goes on."""
        fields = dataclasses.asdict(dataclasses.replace(self, advice=""))
        return digest({name: value for name, value in fields.items() if value or name not in _LATER_FIELDS})

    def admits(self, version: str) -> bool:
        return fits(version, self.version) and version_key(upstream(version)) >= version_key(self.minimum or "")


@dataclass(frozen=True)
class Resolution:
    wish: Wish
    version: str
    # The kernels that will have a module.
    kernels: list[str]
    # The one among them that comes with the driver, and will then boot.
    new_kernel: str | None = None


def resolve_request(request: Request, manager: Manager, kernels_with_headers: Sequence[str]) -> Resolution:
    installed = manager.installed()
    present = family.members(installed)
    offers = manager.offers(
        {request.kernel_part, *request.packages, *present, *(name for _release, name in request.headers)}
    )
    pin = _choose_version(request, offers.get(request.kernel_part, []), present.get(request.kernel_part))
    version = upstream(pin)

    def build_of(name: str) -> str | None:
        builds = [offer.version for offer in offers.get(name, []) if _comes_from(offer, request.origin)]
        builds += [present[name].version] if name in present else []
        builds = [build for build in builds if upstream(build) == version]
        return pin if pin in builds else max(builds, key=version_key, default=None)

    install = {name: build_of(name) for name in (request.kernel_part, *request.packages)}
    lacking = [name for name, build in install.items() if not build]
    if lacking:
        message = f"No repository of the node has {', '.join(lacking)} at the driver's version, {version}."
        raise Failure(Problem("driver_unavailable", message, request.advice))
    # The rest of the family follows, or goes where the new version has no such package.
    others = [name for name in present if name not in install and not family.is_tool(name)]
    rivals = [name for name in others if _is_rival(name, present, request.prebuilt or request.kernel_part)]
    install.update({name: build_of(name) for name in others if name not in rivals and build_of(name)})
    install.update({name: build_of(name) for name in present if family.is_tool(name) and build_of(name)})
    if not request.packages and request.kernel_part in present and present[request.kernel_part].version == pin:
        # Only headers or a module are asked for. To tidy the family as well would take a reload.
        install = {name: package.version for name, package in present.items()}
    install.update({name: None for name in request.extras if name not in installed and name not in install})

    headers = {release: name for release, name in request.headers if release not in kernels_with_headers}
    if request.headers and headers.get(request.headers[0][0], "") not in ("", *offers):
        release, name = request.headers[0]
        message = (
            f"No repository of the node has {name}, so no module can be built for {release}, the kernel that will boot."
        )
        raise Failure(Problem("kernel_headers_missing", message, "Install the current kernel, or those headers."))
    install.update({name: None for name in headers.values() if name in offers})
    kernels = [release for release, name in request.headers if release not in headers or name in offers]
    remove = [name for name in others if name not in install]
    return Resolution(Wish(install, remove, family.NAMES, pin), version, kernels)


def _choose_version(request: Request, offers: Sequence[Offer], installed: Installed | None) -> str:
    """What is installed stays if it fits, so that a point release never comes unasked."""
    if installed and request.admits(installed.version):
        return installed.version
    versions = {offer.version for offer in offers if _comes_from(offer, request.origin)}
    fitting = [version for version in versions if request.admits(version)]
    if not fitting:
        offered = ", ".join(sorted({upstream(version) for version in versions}, key=version_key)[-12:])
        wanted, remedy = f"{request.kernel_part} {request.version}", request.advice
        if request.minimum and any(fits(version, request.version) for version in versions):
            wanted += f" at or above {request.minimum}"
            remedy = (
                "Update the mirror, or wait until the repository has that version. Or lower "
                "nvidia_driver_minimum_version, or choose another branch with nvidia_driver_version."
            )
        message = f"No repository of the node has {wanted}. On offer: {offered or 'none'}."
        raise Failure(Problem("driver_unavailable", message, remedy))
    return max(fitting, key=version_key)


def _comes_from(offer: Offer, origin: str | None) -> bool:
    if origin == "distribution":
        return not any(mark in offer.origin for mark in _NVIDIA_HOSTS)
    return origin is None or offer.origin.rstrip("/") == origin.rstrip("/")


def _is_rival(name: str, present: Mapping[str, Installed], kernel_part: str) -> bool:
    """Of the other flavour, or a metapackage that insists on it."""
    current = family.kernel_part(present)
    if current is None or ("open" in current) == ("open" in kernel_part):
        return False
    return (
        name == current
        or "open" in name
        or name.startswith(("cuda-drivers", "nvidia-kernel-source", "nvidia-headless"))
    )
