"""The self-test as its module offers it, on a node that may be running jobs."""

from __future__ import annotations

import contextlib
import dataclasses
import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from .._condor import installation, tools
from .._condor.config import read_config
from .._condor.exclusion import excluded_uuids
from .._condor.gpu_ids import offline_ids, resolve_all
from .._condor.inventory_source import find_source
from .._condor.startd import running_startd
from .._gpu.model import Device, GpuReport
from .._gpu.survey import survey
from .._health import blame, proving
from .._maintenance import state
from .._maintenance.assessment import PROBE_SECONDS
from .._protocol.declaration import SelftestSettings
from .._system import paths
from .._system.errors import Problem
from . import selftest, selftest_record
from .selftest_record import FAILED, SKIPPED, SelftestResult
from .verdict import BARE, RUNTIMES

_LEFT_ALONE = {
    "selftest_gpu_busy": ("A job holds {gpu}.", "Run the self-test again when the job has ended."),
    "selftest_gpu_offline": ("{gpu} is offline in HTCondor.", "gpu_online tests it, and returns it if it passes."),
    "selftest_gpu_excluded": ("{gpu} is excluded from HTCondor.", "None needed."),
    "selftest_check_mode": ("{gpu} would be tested.", "Run without --check."),
}
_BUSY, _OFFLINE, _EXCLUDED, _CHECK_MODE = _LEFT_ALONE


def run_selftest(settings: SelftestSettings, wanted: Collection[str] | None, check_mode: bool) -> dict[str, Any]:
    settings.validate()
    with contextlib.nullcontext() if check_mode else state.locked():
        hardware = survey(PROBE_SECONDS)
        config = read_config() if tools.is_installed() else None
        chosen = selftest.installed_runtimes(config) if wanted is None else wanted
        runtimes = [name for name in RUNTIMES if name == BARE or name in chosen]

        def held() -> set[str]:
            return selftest.held_gpus(running_startd(config) if config else None, hardware)

        offline = resolve_all(offline_ids(config), hardware) if config else set()
        left_alone = {**dict.fromkeys(held(), _BUSY), **dict.fromkeys(offline, _OFFLINE)}
        if config:
            excluded = excluded_uuids(hardware, find_source(config, str(paths.GUARD)).excluded)
            left_alone.update(dict.fromkeys(excluded, _EXCLUDED))
        free = [gpu for gpu in hardware.usable_ids() if gpu not in left_alone]
        if check_mode:
            left_alone.update(dict.fromkeys(free, _CHECK_MODE))
            fresh = []
        else:
            fresh = selftest.try_gpus(free, runtimes[1:], config, settings, lambda gpu: gpu not in held())
            fresh = blame.on_driver(fresh, hardware)

        earlier = selftest_record.still_valid(hardware)
        results, untested = assemble(hardware, runtimes, fresh, earlier, left_alone)
        if results and not check_mode:
            selftest.store(results, hardware)
        if fresh and installation.is_complete():
            proving.record_results(fresh, hardware)
    return {
        "changed": bool(results) and not check_mode and _statuses(results) != _statuses(earlier),
        "passed": not selftest.failures(results),
        "runtimes": runtimes,
        "trials": [dataclasses.asdict(result) for result in results],
        "untested": [dataclasses.asdict(problem) for problem in untested],
    }


def assemble(
    hardware: GpuReport,
    runtimes: Sequence[str],
    fresh: Sequence[SelftestResult],
    earlier: Sequence[SelftestResult],
    left_alone: Mapping[str, str],
) -> tuple[list[SelftestResult], list[Problem]]:
    """A result for every GPU in every runtime, and why some GPUs were not tested now."""
    new, old, now = selftest.by_cell(fresh), selftest.by_cell(earlier), int(time.time())
    results, untested = [], []
    for device in hardware.managed_devices():
        for gpu in device.usable_ids() or [device.uuid or device.pci_address or ""]:
            if (gpu, BARE) in new:
                results += [new[gpu, runtime] for runtime in runtimes]
                continue
            if device.usable_ids() or left_alone.get(gpu) in (_OFFLINE, _EXCLUDED):
                # With no reason on file, a job came while it was being tested.
                code = left_alone.get(gpu, _BUSY)
                why = Problem(code, _LEFT_ALONE[code][0].format(gpu=gpu), _LEFT_ALONE[code][1], gpu)
                untested.append(why)
                results += [old.get((gpu, name), SelftestResult(gpu, name, SKIPPED, now, why)) for name in runtimes]
                continue
            why = _why_unusable(device, hardware)
            results.append(SelftestResult(gpu, BARE, FAILED, now, why))
            results += [SelftestResult(gpu, runtime, SKIPPED, now, why) for runtime in runtimes[1:]]
    return results, untested


def _why_unusable(device: Device, hardware: GpuReport) -> Problem:
    own = [problem for problem in hardware.problems if problem.device == device.pci_address]
    shared = [problem for problem in hardware.problems if problem.device is None]
    unnamed = Problem("gpu_not_visible", f"The driver gives {device.pci_address} no UUID.", "Run the facts playbook.")
    return (own + shared + [unnamed])[0]


def _statuses(results: Sequence[SelftestResult]) -> dict[tuple[str, str], str]:
    return {cell: result.status for cell, result in selftest.by_cell(results).items()}
