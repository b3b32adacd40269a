"""Has the running startd read its files again, and makes sure that it lives through that."""

from __future__ import annotations

from collections.abc import Callable

from .._system.errors import Failure, Problem
from .._system.polling import poll
from . import daemons
from .config import Config
from .startd import Startd, last_error, log_size, try_query_startd

SECONDS = 90
DIED = "startd_died"


def reload_startd(
    config: Config,
    shows: Callable[[Startd], object],
    watch: float = 0,
    on_death: Callable[[Problem], None] | None = None,
) -> Startd | None:
    """Returns the startd's last answer, whether or not it `shows` the change. It must then last `watch` seconds.

    One that dies is started again at once, after `on_death`: the master would wait ever longer. That is a Failure.
    """
    pid, offset = daemons.find_daemons().startd, log_size(config)

    def has_died() -> bool:
        return daemons.find_daemons().startd != pid

    daemons.reconfigure(pid)
    startd = poll(lambda: try_query_startd(config), lambda now: has_died() or (now and shows(now)), SECONDS)
    if not poll(has_died, bool, watch):
        return startd
    death = Problem(
        DIED,
        "The startd exited when it read the new configuration, and any jobs that it ran were lost. "
        f"Its log says: {last_error(config, offset) or 'nothing about it'}.",
        f"Read {config.value('STARTD_LOG')}, and correct the line that was changed last.",
    )
    if on_death:
        on_death(death)
    daemons.start_startd()
    if poll(lambda: try_query_startd(config), bool, SECONDS):
        raise Failure(death)
    remedy = "Look for a line in the site's own files that was changed lately, then run the site playbook."
    raise Failure(death, Problem("startd_failed", "The startd does not start again.", remedy))
