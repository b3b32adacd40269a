"""Looks at a node and works out what taking the collection off it would cost. Changes nothing."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from pathlib import Path

from .._components.leftovers import Leftovers, present
from .._components.registry import find_leftovers
from .._condor import installation
from .._condor.config import Config, read_config
from .._condor.daemons import find_daemons, was_stopped_by_hand
from .._condor.gpu_ids import offline_ids
from .._condor.startd import running_startd, try_query_startd
from .._condor.traps import find_traps
from .._gpu.survey import survey
from .._health import gpu_record, offline
from .._packages import staging
from .._packages.managers import find_manager
from .._policy_trial import policy_trial
from .._protocol.declaration import Declaration, SelftestSettings
from .._protocol.report import NONE, RECONFIG, RESTART, Change, Report
from .._rehearsal import rehearsal
from .._system import paths
from .._system.errors import Failure, Problem
from . import config_files, cordon, owed_restarts, removal_rules, state
from .assessment import PROBE_SECONDS, Assessment
from .staging import site_config
from .target import Target
from .transitions import REMOVAL

DECLARATION = Declaration({}, {}, {}, SelftestSettings(enabled=False), declared=REMOVAL)
# All but the cordon, which keeps the node closed to the end.
SETTINGS = tuple(name for name in config_files.NAMES if name not in (config_files.CORDON, config_files.FAILURE))


@dataclass(frozen=True)
class Wishes:
    retry: bool = False
    return_to_service: bool = False


@dataclass(frozen=True)
class Removal:
    """The target of `node` is the site's own configuration, which is empty on a machine without HTCondor."""

    node: Assessment
    leftovers: Leftovers
    site: Config | None
    needs_idle: bool = False
    notes: list[Problem] = dataclasses.field(default_factory=list)

    @property
    def is_done(self) -> bool:
        return not self.node.changes

    @property
    def diff(self) -> list[dict[str, str]]:
        """Names only, since some of the files are secrets."""
        files = [*(path for part in self.leftovers.parts for path in part.files), *own_files()]
        listing = {"before": "".join(f"{path}\n" for path in files), "after": ""}
        headers = dict.fromkeys(("before_header", "after_header"), "the collection's files")
        return [*[{**headers, **listing}] * bool(files), *(part.diff for part in self.leftovers.parts if part.diff)]

    def report(self, *problems: Problem, worked: bool = False) -> Report:
        """Like that of any change, so that the same rollout can carry it."""
        report = self.node.report(*self.notes, *problems)
        status = dataclasses.replace(
            report.status,
            # A machine that is no execute node any more must not use up the budget of closed nodes.
            new=self.is_done and not removal_rules.runs_startd(self.site),
            # It stands in for a canary.
            verified=REMOVAL if self.is_done and (worked or report.advertised) else None,
            # One that was not refused is about to be cleared.
            failure=None,
        )
        # Jobs that another change's closure took as backfill are waited for too.
        jobs = self.node.startd.claims if self.node.startd else []
        return dataclasses.replace(report, jobs=jobs, status=status, change=REMOVAL, foreign_changes=[], undoing=False)


def own_files() -> list[Path]:
    return present(paths.HOOK, paths.CONFIG_DIR, paths.STATE_DIR)


def is_on_node() -> bool:
    return bool(own_files() or find_leftovers(None).parts)


def look(wishes: Wishes) -> Removal:
    """Raises Failure for a removal that must not be started."""
    if not is_on_node():
        return _without_collection()
    remembered = state.load()
    with cordon.saying_if_closed(remembered.closure):
        return _with_collection(remembered, wishes)


def _without_collection() -> Removal:
    """What is wrong with such a node is not ours to fail on."""
    try:
        site = read_config() if installation.is_complete() else None
    except Failure as failure:
        return Removal(_assess(None, state.State(), []), Leftovers(), None, notes=list(failure.problems))
    startd = try_query_startd(site) if site and find_daemons().startd else None
    return Removal(dataclasses.replace(_assess(site, state.State(), []), startd=startd), Leftovers(), site)


def _with_collection(remembered: state.State, wishes: Wishes) -> Removal:
    site = site_config() if installation.is_complete() else None
    _refuse_obstacles(remembered, site, wishes)
    found, current = find_leftovers(site), read_config() if site else None
    startd = running_startd(current) if current else None

    closure = remembered.closure
    is_half_done = remembered.rollback is not None or bool(
        closure and closure.owed_restart == owed_restarts.AFTER_REMOVAL.id
    )
    has_settings = bool(config_files.read_installed(SETTINGS))
    # Where someone has stopped HTCondor, no job can run, and it stays stopped.
    is_off = not site or (not startd and (not find_daemons().master or was_stopped_by_hand()))
    needs_idle = not is_off and (has_settings or is_half_done or any(part.disturbs for part in found.parts))

    steps = [Change(RESTART, "take the collection off the node")] if needs_idle else []
    steps += [Change(NONE, part.what) for part in found.parts]
    steps += [Change(RECONFIG if startd else NONE, "remove the configuration and state")] * bool(own_files())
    notes = list(found.notes)
    if site and current:
        notes += removal_rules.forecast(site, current, has_links=any(paths.DRIVER_LINKS.glob("*")))
        if removal_rules.runs_startd(site):
            notes += [*find_traps(site), *removal_rules.dropped_policies(current, _with_raw_lines())]
            notes += offline.slot_problems(site) if offline_ids(site) else []
    return Removal(dataclasses.replace(_assess(site, remembered, steps), startd=startd), found, site, needs_idle, notes)


def _with_raw_lines() -> Config:
    return site_config(config_files.read_installed([config_files.EXTRA]).get(config_files.EXTRA, ""))


def _assess(site: Config | None, remembered: state.State, steps: list[Change]) -> Assessment:
    return Assessment(DECLARATION, Target({}, site or Config([]), survey(PROBE_SECONDS), {}), None, remembered, steps)


def _refuse_obstacles(remembered: state.State, site: Config | None, wishes: Wishes) -> None:
    problems = removal_rules.unfinished_work(remembered, _packages_half_done())
    if site:
        problems += [*removal_rules.references(site), *policy_trial.waiting_harm(site)]
        # Where the throwaway gives no verdict, the idle node does.
        problems += [found for found in rehearsal.problems(site, "") if found.code != rehearsal.FAILED]
        problems += removal_rules.schedd_at_risk(site, read_config())
        if not wishes.return_to_service:
            problems += removal_rules.returns_to_service(remembered, gpu_record.load(), site)
            problems += removal_rules.raw_offline_gpus(site, _with_raw_lines())
        is_undoing = remembered.closure and remembered.closure.undoing
        if not wishes.retry and not is_undoing:
            problems += removal_rules.repeated_failure(remembered, site)
    if problems:
        raise Failure(*problems)


def _packages_half_done() -> bool:
    manager, folders = find_manager(), filter(Path.is_dir, paths.STATE_DIR.glob("packages/*"))
    changes = [staging.Store(folder, manager).load() for folder in folders] if manager else []
    return any(staged and staged.stage in staging.UNFINISHED for staged in changes)
