"""The mig role on a node: the layout on record, and the unit that makes it at boot."""

from __future__ import annotations

import functools

from .._mig import mig, record
from .._system import paths
from .._system.errors import Problem
from .footprint import Footprint
from .leftovers import UNITS, Leftovers, Part, Stage, present, stop_units


def _leftovers(found: Leftovers) -> None:
    files = present(UNITS / "multi-user.target.wants" / paths.MIG_UNIT.name, paths.MIG_UNIT)
    what = "remove the unit that makes MIG slices at boot"
    found.add_files(Part(Stage.UNITS, what, files, functools.partial(stop_units, paths.MIG_UNIT.name)))
    if files and record.AT_BOOT.exists():
        message = "The MIG slices stay until the next boot or reload of the driver. Nothing makes them again then."
        found.notes.append(Problem("boot_left_to_site", message, "Make them at boot yourself, or turn MIG off."))


FOOTPRINT = Footprint(
    "mig",
    lambda _look: {"mig": mig.observe()},
    top_level=True,
    undo=mig.undo,
    confirm=mig.confirm,
    leftovers=_leftovers,
)
