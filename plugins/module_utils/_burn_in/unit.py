"""The systemd unit in which a burn-in outlives the run that started it, and the file in which it leaves its outcome."""

from __future__ import annotations

import dataclasses
import json
import shutil
from dataclasses import dataclass

from .._system import paths
from .._system.errors import Failure, Problem
from .._system.files import make_directory, read_text, write_atomically
from .._system.process import run_system

VERSION = 1
_NAME = "gpufleet-burn-in-"


@dataclass(frozen=True)
class BurnInOutcome:
    seconds: int
    problem: Problem | None


def start(uuid: str, seconds: int, user: str) -> None:
    make_directory(paths.BURN_INS)
    options = ("--quiet", "--collect", f"--unit={_NAME}{uuid}", "--property=Type=exec")
    outcome = run_system("systemd-run", *options, str(paths.BURN_IN), uuid, str(seconds), user)
    if not outcome.ok:
        message = f"The burn-in could not be started: systemd-run {outcome.describe()}."
        raise Failure(Problem("service_failed", message, "Run the site playbook, and then gpu_online."))


def is_running(uuid: str) -> bool:
    """One that has left its outcome only has to hand it in."""
    if not paths.BURN_INS.exists() or (paths.BURN_INS / uuid).exists():
        return False
    return run_system("systemctl", "is-active", "--quiet", f"{_NAME}{uuid}.service").ok


def stop(uuid: str) -> None:
    """A card that is to serve begins again."""
    if paths.BURN_INS.exists():
        run_system("systemctl", "stop", f"{_NAME}{uuid}.service")
        (paths.BURN_INS / uuid).unlink(missing_ok=True)


def stop_all() -> None:
    stop("*")
    shutil.rmtree(paths.BURN_INS, ignore_errors=True)


def leave_outcome(uuid: str, outcome: BurnInOutcome) -> None:
    write_atomically(paths.BURN_INS / uuid, json.dumps({"version": VERSION, **dataclasses.asdict(outcome)}))


def take_outcome(uuid: str) -> BurnInOutcome | None:
    """It counts once."""
    text = read_text(paths.BURN_INS / uuid)
    if text is None:
        return None
    (paths.BURN_INS / uuid).unlink()
    stored = json.loads(text)
    return BurnInOutcome(stored["seconds"], stored["problem"] and Problem(**stored["problem"]))
