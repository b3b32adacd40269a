"""Burns one card in, and judges it by the load's results and by what the driver has recorded meanwhile."""

from __future__ import annotations

import inspect
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from .._gpu.model import Device
from .._gpu.survey import survey
from .._selftest.container_root import PROBE_SOURCE, PYTHON_COMMAND
from .._selftest.verdict import BARE, judge
from .._system.errors import Problem
from .._system.process import SYSTEM_PATH, Outcome, run
from . import load

FAILED = "burn_in_failed"
_PROBE_SECONDS, _GRACE_SECONDS = 60, 120
_LOAD_SOURCE = inspect.getsource(load)
_REMEDY = "Run gpu_repair, which resets the card and tries again. Replace it if it fails again."


def run_load(gpu: str, seconds: float, user: str | None, environment: Mapping[str, str]) -> Outcome:
    # The calls are not announced, since there are too many.
    program = (
        f"probe, load = {{'__name__': 'probe'}}, {{'__name__': 'load'}}\n"
        f"exec({PROBE_SOURCE!r}, probe)\nexec({_LOAD_SOURCE!r}, load)\n"
        f"print(probe['CALLING'], 'the load', flush=True)\n"
        f"print(load['burn'](probe['Driver'](announces=False).call, {seconds}))\n"
    )
    settings = {**environment, "CUDA_VISIBLE_DEVICES": gpu, "CUDA_CACHE_DISABLE": "1"}
    return run(
        (*PYTHON_COMMAND, "-"), timeout=seconds + _GRACE_SECONDS, env=settings, user=user, stdin=program.encode()
    )


def burn_in(
    uuid: str, seconds: float, user: str | None, environment: Mapping[str, str] | None = None
) -> Problem | None:
    began, before = time.monotonic(), _look_at(uuid)
    gpus = before.usable_ids() if before else []
    if not before or not gpus:
        return Problem(FAILED, f"The burn-in cannot use {uuid}.", "Run the facts playbook, which says why.")
    with ThreadPoolExecutor(len(gpus)) as pool:
        outcomes = pool.map(lambda gpu: run_load(gpu, seconds, user, environment or {"PATH": SYSTEM_PATH}), gpus)
        wrong = [problem.message for gpu, one in zip(gpus, outcomes) for problem in [judge(one, BARE, gpu)] if problem]
    after = _look_at(uuid)
    findings = [*wrong, *new_errors(before, after, time.monotonic() - began)]
    return Problem(FAILED, f"The burn-in failed. {' '.join(findings)}", _REMEDY) if findings else None


def new_errors(before: Device, after: Device | None, seconds: float) -> list[str]:
    if after is None or not after.healthy:
        return ["The driver no longer calls the card healthy."]
    counts = {
        "corrected": (after.ecc.corrected or 0) - (before.ecc.corrected or 0),
        "uncorrectable": (after.ecc.uncorrected or 0) - (before.ecc.uncorrected or 0),
    }
    old = {(error.code, error.action): error.count for error in before.xid_errors or ()}
    xids = [
        error.code
        for error in after.xid_errors or ()
        if error.seconds_ago <= seconds and error.count != old.get((error.code, error.action))
    ]
    return [
        *(f"The card has had {count} new {kind} memory errors." for kind, count in counts.items() if count > 0),
        *(f"The driver has logged Xid {code}." for code in xids),
    ]


def _look_at(uuid: str) -> Device | None:
    return next((device for device in survey(_PROBE_SECONDS, ["xid"]).devices if device.uuid == uuid), None)
