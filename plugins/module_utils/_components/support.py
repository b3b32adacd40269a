"""What the other components need on a node: the programs, pynvml, the driver links and the package sources."""

from __future__ import annotations

import importlib.util
from pathlib import Path
from typing import Any

from .._protocol.observation import DriverLinks, Python
from .._support.driver_links import plan_links
from .._support.programs import installed_fingerprint
from .._support.pynvml_wheel import has_pynvml
from .._system import paths
from .._system.linker import ldconfig
from .footprint import Footprint, Look
from .leftovers import Leftovers, Part, Stage, node_programs, present, require

_SOURCES = (
    ("/etc/apt/sources.list.d", "gpufleet-*.sources"),
    ("/etc/apt/keyrings", "gpufleet-*.asc"),
    ("/var/cache/apt/archives", "gpufleet-*.deb"),
    ("/etc/yum.repos.d", "gpufleet-*.repo"),
    ("/etc/pki/rpm-gpg", "gpufleet-*"),
)


def unregister_links() -> None:
    """The file goes last, so that a run that is cut short refreshes the linker's cache again."""
    if paths.LINKER_CONFIG.exists():
        paths.LINKER_CONFIG.write_text("")
        require(ldconfig().ok, "linker_failed", "ldconfig")
        paths.LINKER_CONFIG.unlink()


def _observe(_look: Look) -> dict[str, Any]:
    links = plan_links()
    return {
        "python": Python(has_pynvml(), has_pip=importlib.util.find_spec("pip") is not None),
        "programs": installed_fingerprint(),
        "driver_links": DriverLinks(links.is_done, links.problem),
    }


def _leftovers(found: Leftovers) -> None:
    sources = [path for folder, pattern in _SOURCES for path in sorted(Path(folder).glob(pattern))]
    found.add_files(Part(Stage.SOURCES, "remove the package sources and their keys", sources))
    links = present(paths.LINKER_CONFIG)
    found.add_files(Part(Stage.FILES, "remove the driver links", links, unregister_links, disturbs=True))
    found.add_files(node_programs(present(paths.LIB_DIR, paths.EXEC_DIR)))


FOOTPRINT = Footprint("support", _observe, top_level=True, leftovers=_leftovers)
