"""Finds, reconfigures and restarts the machine's own HTCondor daemons.

Signals do the work, as in HTCondor's systemd unit: condor_reconfig and condor_restart need ADMINISTRATOR
rights, which many pools grant to the central manager alone.
"""

from __future__ import annotations

import contextlib
import os
import signal
from dataclasses import dataclass
from pathlib import Path

from .._system.errors import Failure, Problem
from .._system.polling import poll
from .tools import run_tool

SERVICE = "condor"
_STOP_SECONDS = 120


@dataclass(frozen=True)
class Daemons:
    """Process ids. Each running job has a starter."""

    master: int | None
    startd: int | None
    starters: list[int]


@dataclass(frozen=True)
class _Process:
    pid: int
    name: str
    parent: int
    real_uid: int
    in_container: bool


def find_daemons() -> Daemons:
    """Pilot jobs run whole HTCondor pools of their own; those are neither root's nor in our PID namespace."""
    processes = [found for found in _condor_processes() if found.real_uid == 0 and not found.in_container]
    pids = {process.pid for process in processes}
    masters = [found.pid for found in processes if found.name == "condor_master" and found.parent not in pids]
    startds = [found for found in processes if found.name == "condor_startd" and found.parent in masters]
    if not startds:
        return Daemons(_service_pid() if len(masters) > 1 else next(iter(masters), None), None, [])
    startd = startds[0]
    starters = [found.pid for found in processes if found.name == "condor_starter" and found.parent == startd.pid]
    return Daemons(startd.parent, startd.pid, starters)


def has_child(parent: int, program: str) -> bool:
    # The kernel keeps 15 characters of a name.
    return any(found.parent == parent and found.name == program[:15] for found in _condor_processes())


def reconfigure(pid: int | None) -> None:
    _signal(pid, signal.SIGHUP)


def reconfigure_master() -> None:
    """Returns once the master has read its files, which may then go. It answers no query before that."""
    if master := find_daemons().master:
        reconfigure(master)
        run_tool("condor_who", "-quick")


def master_stops_daemons_at_reconfig() -> bool:
    """With START_DAEMONS off, a reconfig undoes the condor_on by which the site started them."""
    value = run_tool("condor_config_val", "-subsystem", "MASTER", "START_DAEMONS").stdout
    return value.strip().lower().startswith(("f", "0"))


def stop_startd(jobless_starters: int) -> None:
    """Evicts whatever runs, so the caller must know that no job does."""
    running = find_daemons()
    old = running.startd
    # A graceful stop would grant a data slot or BOINC the site's retirement time. A job that slipped in gets it.
    _signal(old, signal.SIGQUIT if 0 < len(running.starters) <= jobless_starters else signal.SIGTERM)
    if old and poll(find_daemons, lambda now: now.startd != old, _STOP_SECONDS).startd == old:
        raise Failure(
            Problem(
                "startd_stuck",
                f"The idle startd (process {old}) did not stop within {_STOP_SECONDS} seconds.",
                "Look at what it waits for in its log and with `ps`; a hung GPU driver is the usual cause.",
            )
        )


def start_startd() -> None:
    """Leaves the master's other daemons running: the host may also be an access point."""
    if find_daemons().master:
        # Only a short cut through the master's back-off, unless someone ran condor_off.
        run_tool("condor_on", "-daemon", "startd")
        return
    outcome = run_tool("systemctl", "start", SERVICE, timeout=120)
    if not outcome.ok:
        raise Failure(
            Problem(
                "service_failed",
                f"`systemctl start {SERVICE}` {outcome.describe()}.",
                f"See `journalctl -u {SERVICE}`. If the unit is masked, unmask it.",
            )
        )


def stop_service() -> None:
    """Kills whatever runs, so the caller must know that nothing does."""
    outcome = run_tool("systemctl", "stop", SERVICE, timeout=2 * _STOP_SECONDS)
    if find_daemons().master:
        message = f"HTCondor still runs after `systemctl stop {SERVICE}`, which {outcome.describe()}."
        raise Failure(
            Problem("startd_stuck", message, "If it was started outside systemd, stop it and start the unit.")
        )


def was_stopped_by_hand() -> bool:
    """Whether `condor_off` or `systemctl stop` is why no startd runs, and not a crash or a first boot."""
    if find_daemons().master:
        return 'STARTD = "Hold"' in run_tool("condor_who", "-quick").stdout
    unit = run_tool(
        "systemctl", "show", "--property=ActiveState,InactiveEnterTimestampMonotonic", SERVICE
    ).stdout.split()
    return "ActiveState=inactive" in unit and "InactiveEnterTimestampMonotonic=0" not in unit


def starts_at_boot() -> bool:
    return run_tool("systemctl", "is-enabled", "--quiet", SERVICE).ok


def _service_pid() -> int | None:
    answer = run_tool("systemctl", "show", "--property=MainPID", "--value", SERVICE).stdout.strip()
    return int(answer) or None if answer.isdigit() else None


def _signal(pid: int | None, number: int) -> None:
    if pid:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def _condor_processes() -> list[_Process]:
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if not (folder / "comm").read_bytes().startswith(b"condor_"):
                continue
            # At each reconfig the startd asks a starter what it can do. That one has no job.
            if b"-classad" in (folder / "cmdline").read_bytes().split(b"\0"):
                continue
            lines = (folder / "status").read_text(errors="replace").splitlines()
            status = {key: rest.split() for key, _colon, rest in (line.partition(":") for line in lines)}
            if status["State"][0] != "Z":
                nested = len(status.get("NSpid", [])) > 1
                name, parent, uid = status["Name"][0], int(status["PPid"][0]), int(status["Uid"][0])
                found.append(_Process(int(folder.name), name, parent, uid, nested))
    return sorted(found, key=lambda process: process.pid)
