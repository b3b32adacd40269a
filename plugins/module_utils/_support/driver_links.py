"""Links through which a service finds the driver's libraries. They live in a folder of ours, so no package minds."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from .._condor.driver_libraries import CUDA, CUDA_LINK, library_problem, login_only_folder
from .._maintenance.config_files import HEADER
from .._system import paths
from .._system.errors import Failure, Problem
from .._system.files import link_atomically, read_text, write_atomically
from .._system.linker import Linker, ldconfig

_DRIVER_LIBRARIES = ("libcuda.so.*", "libnvidia-*.so.*", "libnvcuvid.so.*", "libnvoptix.so.*")
_LINKER_CONFIG_TEXT = f"{HEADER}{paths.DRIVER_LINKS}\n"


@dataclass(frozen=True)
class LinkPlan:
    """Targets by name. `problem` is what the links are about to mend."""

    current: dict[str, str]
    wanted: dict[str, str]
    problem: Problem | None

    @property
    def is_done(self) -> bool:
        registered = not self.wanted or read_text(paths.LINKER_CONFIG) == _LINKER_CONFIG_TEXT
        return self.current == self.wanted and registered and not self.problem


def plan_links() -> LinkPlan:
    linker = Linker()
    current = {link.name: os.readlink(link) for link in paths.DRIVER_LINKS.glob("*") if link.is_symlink()}
    return LinkPlan(current, _wanted_links(linker), library_problem(linker))


def install_links(plan: LinkPlan) -> None:
    for name in plan.current.keys() - plan.wanted.keys():
        (paths.DRIVER_LINKS / name).unlink()
    for name, target in plan.wanted.items():
        link_atomically(paths.DRIVER_LINKS / name, target)
    write_atomically(paths.LINKER_CONFIG, _LINKER_CONFIG_TEXT)
    outcome = ldconfig()
    if not outcome.ok or library_problem(Linker()):
        raise Failure(
            Problem(
                "linker_failed",
                f"The dynamic linker does not use the links in {paths.DRIVER_LINKS}; ldconfig {outcome.describe()}.",
                f"Check that /etc/ld.so.conf includes {paths.LINKER_CONFIG.parent} before any other {CUDA_LINK}.",
            )
        )


def _wanted_links(linker: Linker) -> dict[str, str]:
    library = linker.find(CUDA, ignoring=paths.DRIVER_LINKS)
    if library:
        return {} if linker.is_alias(CUDA_LINK, CUDA, ignoring=paths.DRIVER_LINKS) else {CUDA_LINK: str(library)}
    folder = login_only_folder()
    if not folder:
        return {}
    # The driver's libraries only: the rest of that folder must not replace the system's.
    libraries = [path for pattern in _DRIVER_LIBRARIES for path in sorted(folder.glob(pattern)) if path.exists()]
    for path in libraries:
        _require_root_only(path)
    return {**{path.name: str(path) for path in libraries}, CUDA_LINK: str(folder / CUDA)}


def _require_root_only(library: Path) -> None:
    real = library.resolve()
    for path in (*library.parents, real, *real.parents):
        if path.stat().st_uid != 0 or path.stat().st_mode & 0o022:
            raise Failure(
                Problem(
                    "libraries_unsafe",
                    f"{library} is found only through a login script, and users other than root can change {path}. "
                    "Linking it would let them run code as root.",
                    "Install the driver's libraries in a folder that only root can write.",
                )
            )
