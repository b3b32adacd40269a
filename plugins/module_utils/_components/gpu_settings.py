"""The gpu_settings role on a node: the GPUs' settings, and the unit that makes them again at boot."""

from __future__ import annotations

import functools

from .._gpu_settings import change, store
from .._gpu_settings.model import CLOCKS, COMPUTE, ECC
from .._system.errors import Problem
from .footprint import Footprint
from .leftovers import Leftovers, Part, Stage, present, stop_units


def _leftovers(found: Leftovers) -> None:
    unit = present(*store.UNIT_LINKS, store.UNIT)
    found.add_files(Part(Stage.UNITS, "remove the unit that sets the GPUs at boot", unit, _remove_unit))
    record = store.load().values()
    disturbs = any(entry.original.keys() & {CLOCKS, COMPUTE} for entry in record)
    files = present(store.RECORD, store.CLOCKS)
    found.add_files(Part(Stage.SETTINGS, "give the GPUs their earlier settings", files, change.remove, disturbs))
    for entry in record:
        if entry.original.get(ECC) != entry.wanted.get(ECC):
            message = f"The ECC mode of GPU {entry.address} goes back to {entry.original[ECC]} at the next boot."
            found.notes.append(Problem("ecc_mode_pending", message, "Reboot the node when it suits you."))


def _remove_unit() -> None:
    stop_units(store.UNIT.name)
    store.remove_unit()


FOOTPRINT = Footprint(
    "gpu_settings",
    observe=lambda look: change.observe(look.hardware, look.options["declared"]),
    apply=functools.partial(change.apply, on_idle_node=False),
    apply_idle=functools.partial(change.apply, on_idle_node=True),
    undo=change.undo,
    confirm=store.forget_way_back,
    leftovers=_leftovers,
)
