"""Holds a change to the self-test: what worked before it, and what it adds, must work afterwards."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection

from .._condor.config import Config, read_config
from .._condor.startd import try_query_startd
from .._health import blame, proving
from .._selftest import selftest, selftest_record
from .._selftest.selftest_record import PASSED, SelftestResult
from .._selftest.verdict import APPTAINER, DOCKER
from .._system.errors import Problem
from . import backfill, config_files, cost, state
from .assessment import Assessment

_KNOBS = {APPTAINER: "SINGULARITY", DOCKER: "DOCKER"}


def managed_runtimes(config: Config) -> list[str]:
    """Those that our files name, whichever roles this run applies."""
    settings = {runtime: config.get(knob) for runtime, knob in _KNOBS.items()}
    return [runtime for runtime, found in settings.items() if found and found.value and config_files.is_ours(found)]


def note_faults_before(node: Assessment, closure: state.Closure) -> state.Closure:
    """Tests each GPU once, as soon as it is free, and never after the work has begun.

    Only what jobs are offered now counts: a change that puts a broken GPU or runtime in service is at fault.
    """
    admits_jobs = closure.filling or closure.backfill == backfill.OPEN
    if not node.declaration.selftest.enabled or closure.work_begun or admits_jobs:
        return closure
    target = node.target
    in_service = cost.advertised_gpus(node.startd, target) & target.expected_gpus
    gpus = in_service - selftest.held_gpus(node.startd, target.hardware) - set(closure.faults_before)
    if not gpus:
        return closure
    installed = read_config()
    # The cordon holds, but a job may have matched just before it did.
    gpus -= selftest.held_gpus(try_query_startd(installed), target.hardware)
    results = _run(node, gpus, installed)
    proving.record_results(results, target.hardware)
    faults = {gpu: [found.runtime for found in results if found.gpu == gpu and found.status != PASSED] for gpu in gpus}
    return dataclasses.replace(closure, faults_before={**closure.faults_before, **faults})


def new_faults(node: Assessment, gpus: Collection[str], config: Config, closure: state.Closure) -> list[Problem]:
    """On a closed and idle node."""
    if not node.declaration.selftest.enabled or not gpus:
        return []
    results = _run(node, gpus, config)
    return selftest.failures(new for new in results if new.runtime not in closure.faults_before.get(new.gpu, ()))


def settle(node: Assessment, gpus: Collection[str], closure: state.Closure) -> None:
    """Just before the node reopens: no card that has failed the test, or has yet to be proven, may get a job."""
    hardware = node.target.hardware
    tested = [found for found in selftest_record.still_valid(hardware) if found.gpu in gpus]
    proving.record_results(tested if node.declaration.selftest.enabled else (), hardware)
    proving.withhold_unproven(hardware, are_all_new=closure.was_new)


def _run(node: Assessment, gpus: Collection[str], config: Config) -> list[SelftestResult]:
    hardware = node.target.hardware
    results = selftest.try_gpus(gpus, managed_runtimes(config), config, node.declaration.selftest, lambda _gpu: True)
    results = blame.on_driver(results, hardware)
    selftest.store(selftest.by_cell([*selftest_record.still_valid(hardware), *results]).values(), hardware)
    return results
