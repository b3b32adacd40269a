"""Decides which driver packages a node is to have, if not those that it has."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ....module_utils._driver import family
from ....module_utils._driver.request import Request
from ....module_utils._gpu.model import Device
from ....module_utils._packages.model import fits, upstream
from ....module_utils._protocol.observation import Observation
from ....module_utils._system.errors import Failure, Problem
from ..installation import Installation
from . import build
from .cards import refuse_other_drivers
from .choice import SET_ASIDE_ADVICE, Cards
from .fabric import bridge_packages, has_fabric
from .floor import below_floor, floor_of, missed_floor
from .sources import DISTRIBUTION, NVIDIA, Packages, Sources, find_sources

AUTO = "auto"


@dataclass(frozen=True)
class Present:
    """The driver on disk, whether from packages or not."""

    version: str
    modules: str | None
    kernel_part: str | None
    prebuilt: str | None = None

    @classmethod
    def of(cls, node: Observation) -> Present | None:
        driver, seen = node.nvidia_driver, node.gpu.driver
        part = driver.kernel_part
        if part:
            packaged = driver.packages[part]
            return cls(upstream(packaged), family.flavour(driver.prebuilt or part, packaged), part, driver.prebuilt)
        version = seen.library_version or seen.loaded_version
        # Libraries from packages, with no module anywhere, are no driver.
        has_module = driver.loaded or any(driver.modules.values())
        return cls(version, seen.flavour, None) if version and has_module else None

    @property
    def branch(self) -> int:
        return _branch(self.version)

    @property
    def kind(self) -> str:
        return build.PREBUILT if self.prebuilt else build.DKMS


@dataclass(frozen=True)
class Wanted:
    """`why` completes the plan's line for a download. `changes_files` is false if the driver's own files stay."""

    request: Request
    modules: str
    why: str
    installation: Installation | None
    changes_files: bool = True
    builds_module: bool = True


def wanted_packages(node: Observation, cards: Sequence[Device], settings: Mapping[str, Any]) -> Wanted | None:
    """None keeps what is there. Raises Failure for what cannot work."""
    present, kinds = Present.of(node), Cards.of(cards)
    version, modules = settings["nvidia_driver_version"], _asked(settings["nvidia_driver_modules"])
    is_asked_for = (
        present
        and (not version or fits(present.version, version))
        and modules in (None, present.modules)
        and settings["nvidia_driver_build"] in (AUTO, present.kind)
    )
    works = any(card.healthy for card in cards)
    vgpus = [address for address in node.nvidia_driver.vgpus if any(card.pci_address == address for card in cards)]
    # A vGPU's guest driver is none of the packages that we know.
    is_wrong = present and (kinds.objections(present.branch, present.modules) or (vgpus and present.kernel_part))
    if present and is_asked_for and (works or not is_wrong):
        floor = missed_floor(present.version, settings)
        return _upgrade(node, present, floor, settings) if floor else _completion(node, present, settings)

    refuse_other_drivers(cards, vgpus)
    kinds.choose_modules(_branch(version) if version else None, modules)
    _refuse_obstacles(node, present, settings)
    return _replacement(node, kinds, present, settings)


def _replacement(node: Observation, cards: Cards, present: Present | None, settings: Mapping[str, Any]) -> Wanted:
    sources = _sources(node)
    version, modules = settings["nvidia_driver_version"], _asked(settings["nvidia_driver_modules"])
    why = "as asked"
    if present and not version and not cards.objections(present.branch, modules):
        version = str(present.branch) if missed_floor(present.version, settings) else present.version
    source = _asked(settings["nvidia_driver_source"])
    is_prebuilt = _wants_prebuilt(node, cards, present, settings)
    if is_prebuilt:
        source = build.prebuilt_source(sources, source)
    elif not source and node.nvidia_driver.packages:
        source = _present_source(node, sources)
    if not version:
        source, branch = _default_branch(sources, cards, source, modules)
        version, why = str(branch), f"{branch} is the default for these cards on this platform"
    branch = _branch(version)
    source = source or (
        DISTRIBUTION if branch in sources.branches(DISTRIBUTION) and branch < sources.first_branch(NVIDIA) else NVIDIA
    )
    _refuse_missing_source(sources, source, branch)
    if not modules and present and present.modules and not cards.objections(branch, present.modules):
        modules = present.modules
    elif not modules:
        modules = cards.choose_modules(branch, None)
        why += f", and {cards.explain(modules)}"

    if is_prebuilt and not present and settings["nvidia_driver_build"] == AUTO:
        why += ". Secure Boot is on, and prebuilt modules need no key"
    names = _names(node, sources, source, branch, modules, is_prebuilt)
    fabric = [sources.fabric_manager(source, branch)] if has_fabric(node) else []
    extras = names.extras + _bridge_packages(node, sources, source, settings)
    request = Request(
        version,
        names.kernel_part,
        names.others + fabric,
        extras,
        _headers(node, sources),
        _origin(sources, source, settings),
        _advice(sources, source),
        minimum=floor_of(version, settings),
        prebuilt=names.prebuilt,
    )
    return _from_source(Wanted(request, modules, why, None), node, sources, source, settings)


def _wants_prebuilt(node: Observation, cards: Cards, present: Present | None, settings: Mapping[str, Any]) -> bool:
    """Unless one is asked for, a node keeps its kind. A new one gets DKMS where that can work."""
    kind, modules = _asked(settings["nvidia_driver_build"]), _asked(settings["nvidia_driver_modules"])
    if kind or present:
        return (kind or (present and present.kind)) == build.PREBUILT
    return (
        build.lacks_key(node)
        and settings["nvidia_driver_source"] in (AUTO, DISTRIBUTION)
        and build.distribution_has_prebuilt(_sources(node), cards, modules)
    )


def _names(node: Observation, sources: Sources, source: str, branch: int, modules: str, is_prebuilt: bool) -> Packages:
    if is_prebuilt:
        return build.prebuilt_packages(sources, branch, modules, node.nvidia_driver)
    return sources.packages(source, branch, modules)


def _present_source(node: Observation, sources: Sources) -> str:
    driver = node.nvidia_driver
    return build.prebuilt_source(sources, None) if driver.prebuilt else sources.source_of(driver.packages)


def _from_source(
    wanted: Wanted, node: Observation, sources: Sources, source: str, settings: Mapping[str, Any]
) -> Wanted:
    """Says where a new version comes from. On EL, prebuilt modules and the libraries may be in two repositories."""
    installation = _installation(node, sources, source, settings)
    if not wanted.request.prebuilt:
        return replace(wanted, installation=installation)
    request = replace(wanted.request, headers=[])
    if sources.system == "el":
        request = replace(request, origin=None)
        if settings["nvidia_driver_source"] in (AUTO, DISTRIBUTION):
            installation = None if node.nvidia_driver.prebuilt else build.alma_repository()
    return replace(wanted, request=request, installation=installation, builds_module=False)


def _upgrade(node: Observation, present: Present, floor: str, settings: Mapping[str, Any]) -> Wanted:
    """Within the branch, the node's own packages move up, whether or not we would have chosen them."""
    try:
        _refuse_obstacles(node, present, settings)
        sources = _sources(node)
    except Failure as failure:
        raise Failure(below_floor(present.version, floor), *failure.problems) from failure
    installed, modules = node.nvidia_driver.packages, present.modules or family.OPEN
    asked = _asked(settings["nvidia_driver_source"])
    source = build.prebuilt_source(sources, asked) if present.prebuilt else asked or sources.source_of(installed)
    names = _names(node, sources, source, present.branch, modules, bool(present.prebuilt))
    # These must be on offer too. The rest of the family follows them.
    packages = [name for name in names.others if name in installed]
    if has_fabric(node):
        packages.append(sources.fabric_manager(source, present.branch))
    request = Request(
        settings["nvidia_driver_version"] or str(present.branch),
        str(present.kernel_part),
        packages,
        _bridge_packages(node, sources, source, settings),
        _headers(node, sources) if "dkms" in str(present.kernel_part) else [],
        _origin(sources, source, settings),
        _advice(sources, source),
        minimum=floor,
        prebuilt=present.prebuilt,
    )
    why = f"{present.version} is below the minimum, {floor}"
    return _from_source(Wanted(request, modules, why, None), node, sources, source, settings)


def _completion(node: Observation, present: Present, settings: Mapping[str, Any]) -> Wanted | None:
    """Keeps the version, and mends what is missing from it or at odds with it."""
    driver, sources = node.nvidia_driver, find_sources(node.platform)
    if not present.kernel_part or not sources or not settings["gpufleet_install_packages"]:
        return None
    library = node.gpu.driver.library_version
    own_source = _present_source(node, sources)
    is_ubuntus = present.prebuilt and own_source == DISTRIBUTION
    source = own_source if is_ubuntus else _asked(settings["nvidia_driver_source"]) or own_source
    modules = present.modules or family.OPEN
    packages, reasons = [], []
    if library != present.version or driver.unsound:
        packages += _names(node, sources, own_source, present.branch, modules, bool(present.prebuilt)).others
        reasons.append("its packages are incomplete or differ in version")
    if has_fabric(node) and driver.fabric_manager != present.version:
        packages.append(sources.fabric_manager(source, present.branch))
        reasons.append("the fabric manager must have the driver's version")
    extras = _bridge_packages(node, sources, source, settings)
    if extras:
        reasons.append(f"the NVSwitches need {' and '.join(extras)}")
    builds = "dkms" in present.kernel_part
    lacks_module = driver.modules[driver.boot_kernel] != present.version
    if lacks_module and (builds or present.prebuilt):
        reasons.append(f"kernel {driver.boot_kernel}, which will boot, has no module")
    # Another request would undo a change that is still to be verified.
    if builds and driver.lacks_headers and not node.idle_work:
        reasons.append(f"a new kernel gets a module only with {' and '.join(driver.lacks_headers)}")
    if not reasons or driver.runfile:
        return None
    headers = _headers(node, sources) if builds else []
    advice = _advice(sources, source)
    request = Request(
        present.version, present.kernel_part, packages, extras, headers, None, advice, prebuilt=present.prebuilt
    )
    installation = _installation(node, sources, source, settings) if packages or extras else None
    return Wanted(request, modules, " and ".join(reasons), installation, bool(packages), builds and lacks_module)


def _default_branch(sources: Sources, cards: Cards, source: str | None, modules: str | None) -> tuple[str, int]:
    candidates = [
        (one, branch) for one in ([source] if source else [NVIDIA, DISTRIBUTION]) for branch in sources.branches(one)
    ]
    flavours = [modules] if modules else [family.OPEN, family.PROPRIETARY]
    for one, branch in candidates:
        if any(not cards.objections(branch, flavour) for flavour in flavours):
            return one, branch
    _refuse_missing_source(sources, source or NVIDIA, None)
    reasons = "; ".join(
        dict.fromkeys(reason for _source, branch in candidates for reason in cards.objections(branch, modules))
    )
    raise Failure(
        Problem(
            "driver_impossible",
            f"None of the usual branches on this platform can drive the node: {reasons}.",
            "Change nvidia_driver_source, or name a branch that your repositories have in nvidia_driver_version. "
            + SET_ASIDE_ADVICE,
        )
    )


def _refuse_missing_source(sources: Sources, source: str, branch: int | None) -> None:
    name = sources.release.folder
    if not sources.branches(source):
        message = f"The distribution of {name} has no NVIDIA driver."
        remedy = "Set nvidia_driver_source to nvidia, or to mirror with nvidia_driver_mirror_url."
        raise Failure(Problem("driver_unavailable", message, remedy))
    if branch and branch < sources.first_branch(source):
        message = (
            f"NVIDIA's compute-only packages for {name} start at branch {sources.first_branch(source)}, not {branch}."
        )
        raise Failure(Problem("driver_unavailable", message, "Change nvidia_driver_version or nvidia_driver_source."))


def _refuse_obstacles(node: Observation, present: Present | None, settings: Mapping[str, Any]) -> None:
    has = f"has driver {present.version}" if present else "has no driver"
    if not settings["gpufleet_install_packages"]:
        message = f"The node {has}. It needs a driver installed, but gpufleet_install_packages is false."
        raise Failure(
            Problem(
                "driver_missing", message, "Put the driver in the node's image, or turn gpufleet_install_packages on."
            )
        )
    if node.nvidia_driver.runfile or (present and not present.kernel_part):
        origin = "NVIDIA's runfile" if node.nvidia_driver.runfile else "outside the package manager"
        raise Failure(
            Problem(
                "driver_runfile",
                f"The node's driver is from {origin}. Packages would be mixed with its files.",
                "Cordon the node, run nvidia-uninstall once it is idle, and run the playbook again.",
            )
        )


def _sources(node: Observation) -> Sources:
    sources, platform = find_sources(node.platform), node.platform
    if not sources:
        name = f"{platform.id} {platform.version or '(rolling)'} for {platform.architecture}"
        message = f"The collection cannot install a driver on {name}."
        raise Failure(
            Problem(
                "platform_unsupported",
                message,
                "Install a driver by hand, and run the playbook again. It keeps that driver.",
            )
        )
    return sources


def _bridge_packages(node: Observation, sources: Sources, source: str, settings: Mapping[str, Any]) -> list[str]:
    has_repository = sources.repository(settings).url in node.nvidia_driver.repositories
    return bridge_packages(node, reaches_nvidia=source != DISTRIBUTION or has_repository)


def _origin(sources: Sources, source: str, settings: Mapping[str, Any]) -> str:
    return DISTRIBUTION if source == DISTRIBUTION else sources.repository(settings).url


def _headers(node: Observation, sources: Sources) -> list[list[str]]:
    releases = dict.fromkeys((node.nvidia_driver.boot_kernel, node.nvidia_driver.running_kernel))
    return [[release, sources.headers(release)] for release in releases]


def _installation(node: Observation, sources: Sources, source: str, settings: Mapping[str, Any]) -> Installation | None:
    """Adds the repository, unless the site has: apt refuses two sources with different keys for one address."""
    if source == DISTRIBUTION:
        return None
    repository = sources.repository(settings)
    is_known = repository.url in node.nvidia_driver.repositories
    if is_known and sources.platform.manager == "apt":
        return None
    return Installation(
        name="nvidia-driver",
        manager=sources.platform.manager,
        packages=[],
        advice=_advice(sources, source),
        repository=None if is_known else repository,
        **(sources.platform.epel if settings["htcondor_enable_epel"] else {}),
    )


def _advice(sources: Sources, source: str) -> str:
    if source != DISTRIBUTION:
        return "Check nvidia_driver_version, and that the node reaches NVIDIA's repository or nvidia_driver_mirror_url."
    parts = "contrib, non-free and non-free-firmware" if sources.system == "debian" else "restricted and multiverse"
    return f"Check nvidia_driver_version, and that the node's sources have the components {parts}."


def _asked(value: str) -> str | None:
    return None if value == AUTO else value


def _branch(version: str) -> int:
    return int(version.partition(".")[0])
