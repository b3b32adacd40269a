"""What the health check last found, and how long that counts. A reboot forgets it."""

from __future__ import annotations

import dataclasses
import json
from dataclasses import dataclass

from .._condor import attributes
from .._condor.classad import Ad
from .._system import disk, paths
from .._system.errors import Problem
from .._system.files import read_text, write_atomically

VERSION = 1

# The values of GPUFleetHealth. GPU jobs start only with the first two.
OK = "ok"
OFF = "off"
FAILED = "failed"
PAUSED = "paused"
STALE = "stale"

_FOREVER = 2**40
_CLOCK_SLACK_SECONDS = 5
_LOOK = "Read `systemctl status 'gpufleet-health@*'`. The site playbook starts a timer that was stopped."


@dataclass(frozen=True)
class Verdict:
    state: str
    checked_at: int | None = None
    valid_until: int = 0
    problem: Problem | None = None

    @property
    def closure(self) -> Problem | None:
        """Why the node takes no GPU jobs."""
        if not self.problem:
            return None
        message = f"The health check has closed the node to GPU jobs ({self.problem.code}). {self.problem.message}"
        return Problem("closed_to_gpu_jobs", message, f"{self.problem.remedy} The next good check reopens the node.")

    def differs_from(self, other: Verdict) -> bool:
        """In more than its times."""
        return (self.state, self.problem) != (other.state, other.problem)

    def ad(self) -> dict[str, object]:
        """Always the same attributes, so that none is left over from an earlier verdict."""
        return {
            attributes.HEALTH: self.state,
            attributes.HEALTH_VALID_UNTIL: self.valid_until if self.state in (OK, OFF) else 0,
            attributes.HEALTH_CODE: self.problem.code if self.problem else "",
            attributes.HEALTH_PROBLEM: " ".join(self.problem.message.split()) if self.problem else "",
        }


def current(now: float) -> Verdict:
    # The timer goes before the gate that depends on it, and the gate may be rolled back.
    if not paths.HEALTH_TIMER.exists():
        return Verdict(OFF, valid_until=_FOREVER)
    verdict = as_of(load(), now)
    # A check that cannot store its verdict cannot say so itself.
    unwritable = disk.write_problem(paths.HEALTH) if verdict.state == STALE else None
    return dataclasses.replace(verdict, problem=unwritable) if unwritable else verdict


def as_of(stored: Verdict | None, now: float) -> Verdict:
    if stored is None or stored.checked_at is None:
        return Verdict(STALE, problem=Problem("health_stale", "No health check has finished since the boot.", _LOOK))
    if stored.checked_at - _CLOCK_SLACK_SECONDS <= now <= stored.valid_until:
        return stored
    if now < stored.checked_at:
        message = "The clock was set back after the last health check, so the age of its result is unknown."
        problem = Problem("health_stale", message, "Check the clock with `timedatectl`.")
    else:
        problem = Problem("health_stale", "The health check is overdue: it has missed two runs.", _LOOK)
    return Verdict(STALE, stored.checked_at, stored.valid_until, problem)


def as_advertised(verdict: Verdict | None, machine: Ad, now: float) -> Verdict | None:
    """A good verdict opens the gate only once the cron job has put it in the ad."""
    if verdict is None or verdict.state != OK or machine.get(attributes.CORDONED) is True:
        return verdict
    # The cron job may be a second behind the check.
    just_checked = now - (verdict.checked_at or 0) <= _CLOCK_SLACK_SECONDS
    if just_checked or (machine.integer(attributes.HEALTH_VALID_UNTIL) or 0) >= now:
        return verdict
    remedy = f"Look for GPUFLEET_HEALTH in the startd's log. The condor user must be able to read {paths.HEALTH}."
    problem = Problem("health_stale", "The check passes, but its result does not reach the machine ad.", remedy)
    return dataclasses.replace(verdict, state=STALE, problem=problem)


def load() -> Verdict | None:
    """One that cannot be read is as good as none: the next check replaces it."""
    try:
        stored = json.loads(read_text(paths.HEALTH) or "")
        if stored["version"] != VERSION:
            return None
        problem = Problem(**stored["problem"]) if stored["problem"] else None
        return Verdict(str(stored["state"]), int(stored["checked_at"]), int(stored["valid_until"]), problem)
    except (OSError, ValueError, KeyError, TypeError):
        return None


def save(verdict: Verdict) -> None:
    write_atomically(paths.HEALTH, json.dumps({"version": VERSION, **dataclasses.asdict(verdict)}) + "\n")
