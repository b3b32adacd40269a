"""Restarts an idle startd, and says why if it does not come back."""

from __future__ import annotations

from .._condor import daemons, slot_state
from .._condor.config import Config
from .._condor.startd import Startd, last_error, log_size, try_query_startd
from .._system.errors import Failure, Problem
from .._system.polling import poll
from .target import Target

_START_SECONDS = 120
_MOST_STARTS = 3


def restart_startd(target: Target, pool_changes: bool) -> Startd:
    """The target's files are installed."""
    config, running = target.config, daemons.find_daemons()
    # The guard looks at the GPUs up to three times.
    seconds = _START_SECONDS + 3 * (target.guard.timeout if target.guard else 0)
    if pool_changes or not running.startd:
        # The master has its own view of the pool, and of whether to run a startd at all.
        daemons.reconfigure(running.master)
    stop_idle_startd(config)
    offset = log_size(config)
    daemons.start_startd()

    pids = set()

    def look() -> Startd | str | None:
        pids.add(daemons.find_daemons().startd)
        dying = "it keeps exiting" if len(pids - {None}) >= _MOST_STARTS else None
        return last_error(config, offset) or dying or try_query_startd(config)

    outcome = poll(look, bool, seconds)
    if isinstance(outcome, Startd):
        if not outcome.slots:
            raise Failure(*outcome.slot_problems)
        return outcome
    raise Failure(
        Problem(
            "startd_failed",
            f"The startd does not start: {outcome or f'no answer within {seconds:.0f} seconds'}.",
            f"Read {config.value('STARTD_LOG')} and {config.value('MASTER_LOG')}. Slot types that ask for more than "
            "the machine has are the usual cause.",
        )
    )


def stop_idle_startd(config: Config) -> None:
    """A rollback gets here minutes after the node was last seen idle, so the startd is asked what its starters run."""
    startd = try_query_startd(config) if daemons.find_daemons().starters else None
    slots = startd.slots if startd and not startd.claims else []
    daemons.stop_startd(jobless_starters=sum(map(slot_state.has_starter_without_job, slots)))
