"""Adds prebuilt modules to a request. The package manager says which build goes with which driver and kernel."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

from .._gpu import kernel
from .._packages.model import Installed, Manager, Transaction, Wish, fits, version_key
from .._system.errors import Failure, Problem
from . import family, kernel_packages, kernels, prebuilt
from .request import Request, Resolution

BUILD_INSTEAD = "To build the modules on the node instead, set nvidia_driver_build to dkms."
# These want DKMS. On Ubuntu, the modules' metapackage will do instead.
_WANTS_DKMS = r"nvidia-(driver|headless)-\d{3}(-server)?(-open)?|nvidia-open(-\d+)?|cuda-drivers.*"


def without_displaced(resolution: Resolution, request: Request, installed: Mapping[str, Installed]) -> Resolution:
    """Removes what belongs to the node's present kind of modules, if another is asked for."""
    present = prebuilt.find(installed)
    if request.prebuilt and not (present and present.pattern == request.prebuilt):
        names = [name for name in family.members(installed) if _is_displaced_by(name, request.prebuilt)]
    elif present and prebuilt.builds_modules(request.kernel_part):
        names = []
    else:
        return resolution
    displaced = {*names, *filter(prebuilt.is_module_package, installed)} - {request.kernel_part, *request.packages}
    return replace(resolution, wish=_changed(resolution.wish, remove=displaced))


def with_modules(resolution: Resolution, pattern: str, manager: Manager) -> Resolution:
    """For the kernel that will boot, and for the running one if there are any."""
    installed, version, boot = manager.installed(), resolution.version, kernels.next_boot()
    present = prebuilt.find(installed)
    is_kept = bool(present and present.pattern == pattern and fits(installed[present.kernel_part].version, version))
    is_new_on_ubuntu = not is_kept and prebuilt.ubuntu_series(pattern) is not None
    wish, wanting_dkms = resolution.wish, {}
    if is_new_on_ubuntu:
        wanting_dkms = {name: build for name, build in wish.install.items() if re.fullmatch(_WANTS_DKMS, name)}
        wish = _changed(wish, remove={*wanting_dkms, *filter(prebuilt.is_module_package, installed)})
    search = _Search(manager, pattern, version, wish)

    found = _modules_by_kernel(search, boot, is_kept)
    metapackages = list(search.metapackages(installed, boot)) if is_new_on_ubuntu else []
    new_kernel = None
    if found[boot] is None:
        # Ubuntu builds a new driver only for its current kernels.
        new_kernel = max((release for release, _package in metapackages), key=version_key, default=boot)
        would_boot = new_kernel != boot and kernels.next_boot(also=new_kernel) == new_kernel
        modules = search.modules(new_kernel) if would_boot else None
        if not modules:
            raise Failure(_no_module(pattern, version, boot, is_kept), *search.refusal)
        found[new_kernel] = {**kernel_packages.counterparts(manager, installed, boot, new_kernel), **modules}

    served = {release: packages for release, packages in found.items() if packages is not None}
    for release, metapackage in metapackages:
        if release in served:
            wish = _changed(wish, install={**metapackage, **wanting_dkms})
    for packages in served.values():
        wish = _changed(wish, install=packages)
    return Resolution(wish, version, list(served), new_kernel)


def refuse_dkms(transaction: Transaction) -> None:
    names = [name for name, build in transaction.install.items() if family.is_member(name, build)]
    builders = ", ".join(filter(prebuilt.builds_modules, names))
    if builders:
        raise Failure(
            Problem(
                "packages_conflict",
                f"The change would install {builders} beside prebuilt modules.",
                "Remove the package that depends on it, or set nvidia_driver_build to dkms.",
            )
        )


def misfit(version: str, releases: Collection[str]) -> Problem:
    """Some packages show which kernels they serve only once they are installed."""
    return Problem(
        "prebuilt_module_missing",
        f"The prebuilt modules of driver {version} do not fit kernel {' or '.join(releases)}.",
        f"Make a kernel that they fit the default, or choose another version. {BUILD_INSTEAD}",
    )


@dataclass
class _Search:
    """`wish` is the rest of the driver."""

    manager: Manager
    pattern: str
    version: str
    wish: Wish
    # What the package manager said against the last build that it was asked about.
    refusal: tuple[Problem, ...] = field(default=(), init=False)

    def modules(self, release: str) -> dict[str, str | None] | None:
        name = prebuilt.package_name(self.pattern, self.version, release)
        # These must be of the very same build, which need not be their newest.
        companions = {name.replace("-modules-", "-objects-"), f"linux-signatures-nvidia-{release}"}
        fitting = self._newest_fitting(name, companions | set(filter(prebuilt.is_module_package, self.wish.install)))
        return fitting[0] if fitting else None

    def metapackages(self, installed: Collection[str], boot: str) -> Iterator[tuple[str, dict[str, str | None]]]:
        """For each kind of kernel that the node follows: the kernel that it leads to, and the metapackage."""
        stem = prebuilt.package_name(self.pattern, self.version, "")
        followed = [name.removeprefix("linux-image-") for name in kernel_packages.image_metapackages(installed)]
        for kind in sorted({kind.replace("virtual", "generic") for kind in followed or [kernel_packages.kind(boot)]}):
            packages, transaction = self._newest_fitting(stem + kind, ()) or ({}, Transaction())
            for release in (name.removeprefix(stem) for name in transaction.install if name.startswith(stem)):
                if release[0].isdigit() and kernel_packages.kind(release) == kernel_packages.kind(boot):
                    yield release, packages

    def _newest_fitting(
        self, name: str, companions: Collection[str]
    ) -> tuple[dict[str, str | None], Transaction] | None:
        offers = self.manager.offers({name, *companions})
        builds = {other: {offer.version for offer in offered} for other, offered in offers.items()}
        present = self.manager.installed().get(name)
        for build in sorted(builds.get(name, ()), key=version_key, reverse=True):
            if family.is_member(name, build) and not fits(build, self.version):
                continue
            if present == Installed(build, held=True):
                # It is there, and has given that kernel no module.
                return None
            packages: dict[str, str | None] = {other: build for other in builds if build in builds[other]}
            try:
                return packages, self.manager.resolve(_changed(self.wish, install=packages))
            except Failure as failure:
                self.refusal = failure.problems
        return None


def _modules_by_kernel(search: _Search, boot: str, is_kept: bool) -> dict[str, dict[str, str | None] | None]:
    """The packages that each kernel still needs, or None if it can get no module."""

    def has_module(release: str) -> bool:
        return is_kept and kernel.on_disk_version(60, release=release) == search.version

    releases = dict.fromkeys((boot, kernels.running()))
    if "{" in search.pattern:
        return {release: {} if has_module(release) else search.modules(release) for release in releases}
    # One package serves all kernels. Another build of it may no longer fit the running one.
    if has_module(boot):
        return {release: {} for release in releases if has_module(release)}
    return {boot: search.modules(boot)}


def _is_displaced_by(name: str, pattern: str) -> bool:
    if prebuilt.builds_modules(name) or re.fullmatch(_WANTS_DKMS, name):
        return True
    series = prebuilt.ubuntu_series(pattern)
    if not series or (family.is_tool(name) and name != "nvidia-persistenced"):
        return False
    # The same libraries under another name, such as NVIDIA's own, conflict with those of the series.
    return f"-{series}" not in name and not re.search(rf"(fabricmanager|nscq|imex)-{series[:3]}$", name)


def _changed(wish: Wish, install: Mapping[str, str | None] | None = None, remove: Collection[str] = ()) -> Wish:
    wanted = {name: build for name, build in {**wish.install, **(install or {})}.items() if name not in remove}
    return replace(wish, install=wanted, remove=sorted({*wish.remove, *remove} - set(wanted)))


def _no_module(pattern: str, version: str, boot: str, is_kept: bool) -> Problem:
    if is_kept:
        remedy = "Do not reboot. Name a newer driver in nvidia_driver_version, or remove that kernel."
    elif prebuilt.ubuntu_series(pattern):
        remedy = "Name the current driver in nvidia_driver_version, and let GRUB start the newest kernel."
    else:
        remedy = "Run `dnf --disableplugin=versionlock upgrade 'kernel*'`, and then site again before the node reboots."
    return Problem(
        "prebuilt_module_missing",
        f"No repository of the node has a prebuilt module of driver {version} for {boot}, the kernel that will boot.",
        f"{remedy} {BUILD_INSTEAD}",
    )
