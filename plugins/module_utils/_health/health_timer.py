"""The systemd timer behind the health check.

The period is the name of a template's instance. So no change needs a daemon-reload, which can take GPUs from running
containers.
"""

from __future__ import annotations

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from .._condor.tools import run_tool
from .._maintenance.config_files import HEADER
from .._system import paths
from .._system.errors import Failure, Problem
from .._system.files import link_atomically, read_text, write_atomically

SHORTEST_PERIOD, LONGEST_PERIOD = 5, 600

_ENABLED = paths.HEALTH_TIMER.with_name("timers.target.wants")
_UNITS = {
    paths.HEALTH_TIMER.with_suffix(".service"): f"""{HEADER}[Unit]
Description=GPU health check
# At boot, whatever prepares the GPUs comes before HTCondor.
After=condor.service
StartLimitIntervalSec=0

[Service]
# Not oneshot, which would hold up the end of the boot while the check waits for maintenance.
Type=exec
ExecStart={paths.HEALTH_CHECK} --period %i
RuntimeMaxSec=15min
TimeoutStopSec=10
# The journal gets what the check says, and not two lines for each start.
SyslogLevel=notice
LogLevelMax=notice
""",
    paths.HEALTH_TIMER: f"""{HEADER}[Unit]
Description=GPU health check every %i seconds

[Timer]
OnActiveSec=0
OnUnitActiveSec=%i
AccuracySec=100ms

[Install]
WantedBy=timers.target
""",
}


@dataclass(frozen=True)
class Timer:
    installed: bool
    # None unless exactly one timer is installed as it should be, enabled and running.
    period: int | None


def observe() -> Timer:
    periods = _enabled_periods()
    intact = len(periods) == 1 and all(read_text(path) == text for path, text in _UNITS.items())
    running = intact and run_tool("systemctl", "is-active", "--quiet", _timer(periods[0])).ok
    return Timer(bool(periods) or any(map(Path.exists, _UNITS)), periods[0] if running else None)


def set_timer(period: int | None, check_mode: bool) -> dict[str, Any]:
    """None removes it."""
    if period is not None and not SHORTEST_PERIOD <= period <= LONGEST_PERIOD:
        message = f"The period must be from {SHORTEST_PERIOD} to {LONGEST_PERIOD} seconds, not {period}."
        raise Failure(Problem("bad_variable", message, "Correct startd_gpu_health_period."))
    before, after = asdict(observe()), asdict(Timer(period is not None, period))
    if before != after and not check_mode:
        _remove_timers()
        for path, text in _UNITS.items():
            if period is None:
                path.unlink(missing_ok=True)
            else:
                write_atomically(path, text)
        if period is not None:
            link_atomically(_ENABLED / _timer(period), str(paths.HEALTH_TIMER))
            _systemctl("start", _timer(period))
    return {"changed": before != after, "diff": {"before": before, "after": after}}


def _remove_timers() -> None:
    """A check that is under way runs to its end."""
    _systemctl("stop", _timer("*"))
    for period in _enabled_periods():
        (_ENABLED / _timer(period)).unlink()


def _timer(period: int | str) -> str:
    return f"{paths.HEALTH_TIMER.stem}{period}.timer"


def _enabled_periods() -> list[int]:
    names = os.listdir(_ENABLED) if _ENABLED.is_dir() else []
    instances = (name.removeprefix(paths.HEALTH_TIMER.stem).removesuffix(".timer") for name in names)
    return sorted(int(instance) for instance in instances if instance.isdigit() and _timer(instance) in names)


def _systemctl(verb: str, unit: str) -> None:
    outcome = run_tool("systemctl", verb, unit)
    if not outcome.ok:
        remedy = f"See `systemctl status '{unit}'`. If the unit is masked, unmask it or set startd_gpu_health: false."
        raise Failure(Problem("service_failed", f"`systemctl {verb} {unit}` {outcome.describe()}.", remedy))
