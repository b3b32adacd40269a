"""Decides which run may work on a node, and when.

No run can tell a dead controller from a slow one, so none waits for another. Each carries the time at which it first
saw the node, and a node obeys only the latest that has acted on it.
"""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator

from .._condor.config import read_config
from .._condor.daemons import find_daemons
from .._condor.startd import try_query_startd
from .._patching import step_processes
from .._system import paths
from . import cordon, state

RUN_OPTION = {"run": {"type": "float"}}
# How long a run that was allowed to reboot the node has to do it.
_REBOOT_SECONDS = 120


def is_superseded(run: float | None, remembered: state.State) -> bool:
    # A time in the future is left over from before the clock was set back.
    return run is not None and run < remembered.last_run <= time.time()


def is_rebooting() -> bool:
    try:
        return abs(time.time() - paths.REBOOTING.stat().st_mtime) < _REBOOT_SECONDS
    except FileNotFoundError:
        return False


def is_occupied(run: float | None) -> bool:
    """Whether another run's work is still under way, which holds no lock."""
    return is_rebooting() or bool(step_processes.left_by_others(run))


def may_work(run: float | None) -> bool:
    """Whether the node is closed, idle and this run's. The caller holds the lock."""
    remembered = state.load()
    if not remembered.closure or is_superseded(run, remembered) or is_occupied(run):
        return False
    config = read_config()
    # A startd that the work has left unable to answer must not stand in the way of undoing it.
    is_broken = remembered.closure.idle_work and not find_daemons().starters and not try_query_startd(config)
    return is_broken or cordon.is_idle(config)


@contextlib.contextmanager
def permit(run: float | None) -> Iterator[bool]:
    """Holds the node's lock around a step that would disturb jobs. With no run, the caller has vouched for the step."""
    with state.locked():
        yield run is None or may_work(run)
