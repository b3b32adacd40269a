"""The site's own health checks. Each runs in a unit of its own, so that a slow one holds up no verdict."""

from __future__ import annotations

import json
import shutil
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from .._gpu.model import Device
from .._system import paths
from .._system.errors import Problem
from .._system.files import digest, read_text, write_atomically
from .._system.process import SYSTEM_PATH, Outcome, excerpt, run, run_system
from .care_settings import SiteCheck

FAILED = "site_check_failed"
PENDING = "site_check_pending"
VERSION = 1
# The key of a result that is the whole node's.
NODE = ""
_UNIT = "gpufleet-check-"
_REMEDY = "Mend what it complains of, or correct startd_gpu_health_checks."


@dataclass(frozen=True)
class Result:
    # By the monotonic clock, which no correction of the time moves.
    began: float
    # By UUID or NODE: how it failed, or None.
    outcomes: dict[str, str | None]


@dataclass
class Findings:
    of_node: Problem | None = None
    of_cards: dict[str, Problem] = field(default_factory=dict)


def run_check(check: SiteCheck, devices: Sequence[Device]) -> Result:
    def outcome_with(settings: Mapping[str, str]) -> str | None:
        outcome = run(["/bin/sh", "-c", check.command], timeout=check.timeout, env={"PATH": SYSTEM_PATH, **settings})
        return None if outcome.ok else _describe(outcome, check)

    began, cards = time.monotonic(), [device for device in devices if device.uuid and device.healthy]
    settings = {str(device.uuid): _settings(device) for device in cards} if check.per_gpu else {NODE: {}}
    with ThreadPoolExecutor(len(settings) or 1) as pool:
        return Result(began, dict(zip(settings, pool.map(outcome_with, settings.values()))))


def store(check: SiteCheck, result: Result) -> None:
    write_atomically(_file(check), json.dumps({"version": VERSION, **asdict(result)}))


def problem(check: SiteCheck, how: str, gpu: str = NODE) -> Problem:
    return Problem(FAILED, f"Your health check {check.name}{f' of {gpu}' if gpu else ''} {how}.", _REMEDY)


def judge(
    checks: Sequence[SiteCheck], results: Mapping[str, Result | None], gpus: Sequence[str], period: int, now: float
) -> Findings:
    """`gpus` are the healthy cards. No news is never good news."""
    found = Findings()
    for check in checks:
        result = results[check.name]
        is_fresh = result is not None and now - result.began <= check.every + 2 * (check.timeout + period)
        if not result or not is_fresh:
            message = f"Your health check {check.name} has no recent result."
            found.of_node = found.of_node or Problem(
                PENDING, message, f"If this lasts, read `journalctl -u {_UNIT}{check.name}`."
            )
            continue
        if how := result.outcomes.get(NODE):
            found.of_node = problem(check, how)
        for gpu in gpus if check.per_gpu else ():
            if gpu not in result.outcomes:
                found.of_cards.setdefault(gpu, replace(problem(check, "has yet to run", gpu), code=PENDING))
            elif how := result.outcomes[gpu]:
                found.of_cards.setdefault(gpu, problem(check, how, gpu))
    return found


def consult(checks: Sequence[SiteCheck], gpus: Sequence[str], period: int) -> Findings:
    """Starts those that are due, and judges by the last results."""
    results, now = {check.name: _load(check) for check in checks}, time.monotonic()
    for check in checks:
        result = results[check.name]
        lacks_card = result and check.per_gpu and set(gpus) - set(result.outcomes)
        if not result or lacks_card or now - result.began >= check.every - period / 2:
            # systemd refuses while the last one runs.
            properties = (f"RuntimeMaxSec={check.timeout + 120}", "SyslogLevel=notice", "LogLevelMax=notice")
            run_system(
                *("systemd-run", "--quiet", "--collect", f"--unit={_UNIT}{check.name}"),
                *(f"--property={text}" for text in properties),
                *(str(paths.SITE_CHECK), check.name),
            )
    return judge(checks, results, gpus, period, now)


def stop_all() -> None:
    """A check could keep the driver in use, and its result would say nothing after the work."""
    if paths.CHECK_RESULTS.exists():
        run_system("systemctl", "stop", f"{_UNIT}*.service")
        shutil.rmtree(paths.CHECK_RESULTS, ignore_errors=True)


def _settings(device: Device) -> dict[str, str]:
    return {
        "CUDA_VISIBLE_DEVICES": str(device.uuid),
        "GPUFLEET_GPU_UUID": str(device.uuid),
        "GPUFLEET_GPU_INDEX": str(device.index),
        "GPUFLEET_GPU_ADDRESS": str(device.pci_address),
    }


def _describe(outcome: Outcome, check: SiteCheck) -> str:
    return f"did not finish in {check.timeout} seconds" if outcome.timed_out else excerpt(outcome.describe(), 400)


def _file(check: SiteCheck) -> Path:
    return paths.CHECK_RESULTS / f"{check.name}-{digest([check.command, check.per_gpu])}.json"


def _load(check: SiteCheck) -> Result | None:
    try:
        stored = json.loads(read_text(_file(check)) or "")
        return Result(float(stored["began"]), dict(stored["outcomes"])) if stored["version"] == VERSION else None
    except (ValueError, KeyError, TypeError):
        return None
