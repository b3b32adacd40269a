"""One read-only look at a node's HTCondor, in which each part that fails costs only that part."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterable, Iterator

from .._condor import attributes, daemons, inventory_source, releases, start_clauses, tools
from .._condor.classad import Ad, split_list
from .._condor.config import Config, read_config
from .._condor.discovery import DETECTED, Discovery, run_discovery
from .._condor.driver_libraries import library_problem
from .._condor.exclusion import excluded_uuids
from .._condor.fencing import fencing_problems
from .._condor.gpu_ids import offline_ids, resolve
from .._condor.policy import role_problem
from .._condor.release_problems import release_problems
from .._condor.slots import running_slots, with_uuids
from .._condor.startd import Startd, collector_problem, last_error, query_startd
from .._condor.traps import find_traps
from .._condor.version import installed_version, parse_version
from .._gpu.model import GpuReport
from .._health import gpu_record, health_verdict, life, strangers
from .._installation import firewall
from .._maintenance import restoration, state
from .._patching import step_record, update_record
from .._policy_trial import admission
from .._policy_trial.snapshot import take_snapshot
from .._selftest import selftest_record
from .._system import disk, paths
from .._system.clock import utc
from .._system.errors import Failure, Problem
from .._system.linker import Linker
from . import site_report
from .startd_model import AdReport, BrokenSlotReport, Cordon, DiscoveryReport, GpuId, GuardReport, Job, StartdReport

# Far above 16 GPUs in 7 slices each.
MAX_GPU_IDS = 1024

_REASONS_TO_SKIP = {
    "probe_timeout": "was not run, since it would hang in the driver too",
    "driver_not_loaded": "was not run, since it would load the driver",
}
_NOT_ROOT = Problem(
    "not_root",
    "Without root, discovery ran as the login user instead of condor, and the pool may have refused queries.",
    "Run with become: true.",
)
_NOT_INSTALLED = Problem(
    "htcondor_missing",
    "HTCondor is not installed: condor_config_val is not on the PATH.",
    "Run the site playbook, which installs it. For an installation elsewhere, set PATH and CONDOR_CONFIG for the play.",
)


def inspect_startd(hardware: GpuReport, timeout: float) -> StartdReport:
    """`timeout` is the seconds that discovery gets."""
    report = StartdReport(
        installed=tools.is_installed(),
        privileged=os.geteuid() == 0,
        running=daemons.find_daemons().startd is not None,
        reboot_required=paths.REBOOT_REQUIRED.exists(),
    )
    with _noting_failure(report):
        report.selftest = selftest_record.load()
    with _noting_failure(report):
        report.steps = step_record.load().done
    with _noting_failure(report):
        updates = update_record.load().done
        report.updated_at = int(updates.listed_at) if updates else None
    with _noting_failure(report):
        remembered = state.load()
        closure = remembered.cordon or remembered.closure
        report.cordon = Cordon(closure.reason, closure.since) if closure else None
        report.problems += filter(None, [_halt(remembered), restoration.damage()])
    with _noting_failure(report):
        report.cards = gpu_record.remember(gpu_record.load(), hardware, 0)
        report.health = health_verdict.current(time.time()) if paths.HEALTH_TIMER.exists() else None
    with _noting_failure(report):
        report.history = life.load()
    if not report.installed:
        report.problems.append(_NOT_INSTALLED)
        return report
    if not report.privileged:
        report.problems.append(_NOT_ROOT)
    with _noting_failure(report):
        config = read_config()
        discovery = _add_configuration(report, config, hardware, timeout)
        with _noting_failure(report):
            _add_running_startd(report, config, hardware)
        site_report.add_site(report, config, hardware, discovery)
        report.problems += firewall.problems(config) if report.running else []
    return report


@contextlib.contextmanager
def _noting_failure(report: StartdReport) -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        report.problems += failure.problems
    except OSError as error:
        report.problems.append(disk.file_problem(error))


def _add_configuration(report: StartdReport, config: Config, hardware: GpuReport, timeout: float) -> Discovery:
    source = inventory_source.find_source(config, str(paths.GUARD))
    report.settings = site_report.settings_in_force(config)
    report.configured_offline = _identify(offline_ids(config), hardware)
    if source.kind != inventory_source.DISABLED:
        report.problems += find_traps(config)
    report.discovery, discovery = _discover(source, hardware, timeout)

    found = {gpu.uuid for gpu in report.discovery.gpus or []}
    if source.command and not found.issuperset(hardware.usable_ids()):
        report.problems += filter(None, [library_problem(Linker())])
    version = installed_version(config)
    if version:
        report.version = str(version)
        report.capabilities = {known.name: releases.has(version, known) for known in releases.CAPABILITIES}
        report.problems += release_problems(version, config, discovery.ids)
    return discovery


def _discover(
    source: inventory_source.InventorySource, hardware: GpuReport, timeout: float
) -> tuple[DiscoveryReport, Discovery]:
    """Also returns the ids with their repeats and properties."""
    report = DiscoveryReport(source.kind, source.setting.where if source.setting else None, source.command)
    # A card that the driver does not serve has only its address.
    nameless = {device.pci_address for device in hardware.devices if not device.uuid}
    report.excluded = sorted(excluded_uuids(hardware, source.excluded) | (set(source.excluded) & nameless))
    skip = next((_REASONS_TO_SKIP[found.code] for found in hardware.problems if found.code in _REASONS_TO_SKIP), None)
    if source.command and skip:
        report.error = skip
        return report, Discovery()
    found = run_discovery(source.command, timeout) if source.command else Discovery()
    if len(set(found.ids)) > MAX_GPU_IDS:
        found = Discovery(error=f"printed more than {MAX_GPU_IDS} GPU ids")
    report.gpus = _identify([*source.listed, *found.ids], hardware, found.ad)
    report.error, report.said = found.error, found.said or None
    return report, Discovery(found.ids or source.listed, found.ad)


def _add_running_startd(report: StartdReport, config: Config, hardware: GpuReport) -> None:
    try:
        startd = query_startd(config)
    except Failure:
        # Where /proc hides other users' processes, a silent startd may still be running.
        if report.running or not os.path.exists("/proc/1/comm"):
            report.running = True
            raise
        raise Failure(role_problem(config) or _not_running(config)) from None
    report.running = True
    report.ad = describe_ad(startd, hardware)
    report.problems += [*startd.slot_problems, *fencing_problems(startd)]
    report.problems += strangers.problems(hardware, [gpu.uuid for gpu in report.ad.advertised])
    report.cordon = _cordon(startd.machine) or report.cordon
    if start_clauses.reads(startd.machine, attributes.HEALTH_VALID_UNTIL):
        report.health = health_verdict.as_advertised(report.health, startd.machine, time.time())
    if not startd.slots:
        return
    problem = collector_problem(config, startd)
    report.ad.in_collector = None if problem and problem.code == "collector_unreachable" else problem is None
    snapshot = take_snapshot(config)
    report.problems += filter(None, [problem, admission.standing_problem(snapshot)])
    report.problems += admission.own_refusals(snapshot.slots) if snapshot else []


def describe_ad(startd: Startd, hardware: GpuReport) -> AdReport:
    machine, properties = startd.machine, startd.properties
    version = parse_version(machine.text("CondorVersion"))
    return AdReport(
        version=str(version) if version else None,
        started_at=startd.started_at,
        detected=_identify(split_list(machine.text(DETECTED)), hardware, properties),
        advertised=_identify(startd.advertised_gpus, hardware, properties),
        offline=_identify(startd.offline_gpus, hardware, properties),
        jobs=[
            Job(claim.slot, claim.job_id, claim.owner, claim.started_at, _identify(claim.gpus, hardware, properties))
            for claim in startd.claims
        ],
        drain_reason=startd.drain_reason,
        guard=_guard(machine),
        slots=with_uuids(running_slots(startd), hardware, properties),
        broken_slots=[
            BrokenSlotReport(slot.problem, _identify(slot.gpus, hardware, properties)) for slot in startd.broken_slots
        ],
    )


def _halt(remembered: state.State) -> Problem | None:
    """An administrator who cordons a failed node has taken it in hand."""
    rejection = remembered.rejection
    if not rejection or remembered.cordon:
        return None
    return Problem(
        "rollout_halted",
        f"A change failed here on {utc(rejection.at)}, and no further node gets one: {rejection.reason}",
        "Change the variables, run site once with maintenance_retry=true, or cordon this node to go on without it.",
    )


def _cordon(ad: Ad) -> Cordon | None:
    closed = ad.get(attributes.CORDONED) is True
    return Cordon(ad.text(attributes.CORDON_REASON), ad.integer(attributes.CORDON_SINCE)) if closed else None


def _guard(machine: Ad) -> GuardReport | None:
    verdict, code = machine.text(attributes.DISCOVERY), machine.text(attributes.DISCOVERY_CODE)
    message, remedy = machine.text(attributes.DISCOVERY_PROBLEM), machine.text(attributes.DISCOVERY_REMEDY)
    return GuardReport(verdict, Problem(code, message or "", remedy or "") if code else None) if verdict else None


def _identify(ids: Iterable[str], hardware: GpuReport, properties: Ad | None = None) -> list[GpuId]:
    distinct = list(dict.fromkeys(ids))[:MAX_GPU_IDS]
    return [GpuId(gpu_id[:200], resolve(gpu_id[:200], hardware, properties)) for gpu_id in distinct]


def _not_running(config: Config) -> Problem:
    error = last_error(config)
    return Problem(
        "startd_not_running",
        "The startd is not running." + (f" The last fatal error in its log: {error}" if error else ""),
        f"Read {config.value('STARTD_LOG')} and `systemctl status condor`, then start the service.",
    )
