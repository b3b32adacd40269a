"""Runs the self-test on a node's free GPUs, and stores the result."""

from __future__ import annotations

import dataclasses
import json
import shutil
import time
from collections.abc import Callable, Collection, Iterable, Mapping

from .._condor.config import Config
from .._condor.gpu_ids import resolve_all
from .._condor.startd import Startd
from .._containers.locations import NEXT_DOCKER
from .._gpu.model import GpuReport
from .._protocol.declaration import SelftestSettings
from .._system import paths
from .._system.errors import Problem
from .._system.files import write_atomically
from .._system.process import SYSTEM_PATH
from . import selftest_record
from .runtimes import Apptainer, Docker, Runtime
from .selftest_record import FAILED, PASSED, SKIPPED, SelftestRecord, SelftestResult
from .trials import Trial, run_trials
from .verdict import APPTAINER, BARE, DOCKER

SELFTEST_OPTIONS = {
    "user": {"type": "str", "default": SelftestSettings.user},
    "timeout": {"type": "int", "default": SelftestSettings.timeout},
}


def installed_runtimes(config: Config | None) -> dict[str, str]:
    """The program of each container runtime, by preference the one that jobs get."""
    candidates = {
        APPTAINER: (config.value("SINGULARITY") if config else "", "apptainer", "singularity"),
        DOCKER: (NEXT_DOCKER, "docker"),
    }
    found = {
        runtime: next(filter(None, (shutil.which(name, path=SYSTEM_PATH) for name in names if name)), None)
        for runtime, names in candidates.items()
    }
    return {runtime: program for runtime, program in found.items() if program}


def held_gpus(startd: Startd | None, hardware: GpuReport) -> set[str]:
    """A job that holds a GPU in MIG mode may be on any of its slices."""
    if startd is None:
        return set()
    held = resolve_all((gpu for claim in startd.claims for gpu in claim.gpus), hardware, startd.properties)
    return held | {gpu for device in hardware.devices if device.uuid in held for gpu in device.usable_ids()}


def try_gpus(
    gpus: Collection[str],
    runtimes: Iterable[str],
    config: Config | None,
    settings: SelftestSettings,
    is_free: Callable[[str], bool],
) -> list[SelftestResult]:
    """Tries them bare, and in these container runtimes. The caller holds the lock."""
    programs, kinds = installed_runtimes(config), {APPTAINER: Apptainer, DOCKER: Docker}
    containers = [
        kinds[name](settings.user, settings.timeout, program=programs.get(name, name), root=paths.SELFTEST_ROOT)
        for name in runtimes
    ]
    trials = run_trials(sorted(gpus), Runtime(settings.user, settings.timeout), containers, is_free)
    return [_result(trial) for of_gpu in trials.values() for trial in of_gpu]


def store(results: Iterable[SelftestResult], hardware: GpuReport) -> None:
    record = SelftestRecord(int(time.time()), hardware.driver.version, list(results))
    stored = {"version": selftest_record.VERSION, **dataclasses.asdict(record)}
    write_atomically(paths.SELFTEST, json.dumps(stored, indent=2) + "\n")


def by_cell(results: Iterable[SelftestResult]) -> Mapping[tuple[str, str], SelftestResult]:
    """By GPU and runtime. The last one wins."""
    return {(result.gpu, result.runtime): result for result in results}


def failures(results: Iterable[SelftestResult]) -> list[Problem]:
    return [result.problem for result in results if result.status == FAILED and result.problem]


def _result(trial: Trial) -> SelftestResult:
    if not trial.tried:
        problem = Problem("selftest_not_tried", f"{trial.gpu} fails {BARE} already.", "Mend that first.", trial.gpu)
        return SelftestResult(trial.gpu, trial.runtime, SKIPPED, int(time.time()), problem)
    status = FAILED if trial.problem else PASSED
    return SelftestResult(trial.gpu, trial.runtime, status, int(time.time()), trial.problem)
