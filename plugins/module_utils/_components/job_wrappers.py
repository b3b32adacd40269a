"""The job_wrappers role on a node: its links outside our folders. The scripts go with the node programs."""

from __future__ import annotations

import os
from pathlib import Path

from .._system import originals, paths
from .footprint import Footprint
from .leftovers import Leftovers, node_programs, package_additions


def _leftovers(found: Leftovers) -> None:
    is_ours = originals.load(originals.SSH_LIBRARY_LINK) is not None
    if is_ours and _points_at(paths.SSH_LIBRARY_LINK, paths.SSH_LIBRARY):
        found.add_files(package_additions([paths.SSH_LIBRARY_LINK]))
    if _points_at(paths.GPU_ENTER_ON_PATH, paths.GPU_ENTER):
        found.add_files(node_programs([paths.GPU_ENTER_ON_PATH]))


def _points_at(link: Path, target: Path) -> bool:
    return link.is_symlink() and os.readlink(link) == str(target)


FOOTPRINT = Footprint("job_wrappers", leftovers=_leftovers)
