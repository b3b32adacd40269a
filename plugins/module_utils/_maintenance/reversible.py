"""The work on an idle node that stays undoable until it has been verified."""

from __future__ import annotations

from typing import Protocol

from .._driver import change as driver
from .._installation import condor_upgrade
from .._mig import mig
from .._system import paths
from .._system.errors import Failure, RebootNeeded
from . import state


class Part(Protocol):
    def undo(self) -> bool:
        """Puts back what was there. False if there was nothing to undo. May raise RebootNeeded."""

    def confirm(self) -> None:
        """Forgets the way back."""


# In the order of undoing. A driver that is loaded again restores the MIG layout that is stored by then.
PARTS: tuple[Part, ...] = (condor_upgrade, mig, driver)


def undo_all() -> None:
    """One part that cannot be undone does not keep the others from it."""
    failures = []
    for part in PARTS:
        try:
            with state.locked(paths.PACKAGE_LOCK):
                part.undo()
        except Failure as failure:  # noqa: PERF203
            failures.append(failure)
    if failures:
        kind = RebootNeeded if any(isinstance(failure, RebootNeeded) for failure in failures) else Failure
        raise kind(*(problem for failure in failures for problem in failure.problems))


def confirm_all() -> None:
    with state.locked(paths.PACKAGE_LOCK):
        for part in PARTS:
            part.confirm()
