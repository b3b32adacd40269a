"""Takes the collection off a node: close, wait for jobs, try the site's own configuration, delete, reopen.

Nothing is deleted until the startd has run without it, and the cordon goes last. So a removal that is cut short leaves
a closed node, which either playbook can finish.
"""

from __future__ import annotations

import dataclasses
from typing import Any

from .._components import leftovers, support
from .._condor import daemons
from .._condor.config import Config
from .._condor.reload import reload_startd
from .._condor.startd import Startd, collector_problem
from .._containers import docker_daemon
from .._health import gpu_record, offline
from .._support import driver_links
from .._system import paths
from .._system.errors import Failure, Problem
from .._system.polling import poll
from .._system.process import run_system
from . import config_files, cordon, cost, idle_work, recovery, removal_rules, state, transitions
from .closing import closure_for
from .reconfig import VERIFIED_FILES
from .removal_plan import DECLARATION, SETTINGS, Removal, Wishes, is_on_node, look
from .startd_start import restart_startd, stop_idle_startd
from .transitions import REMOVAL

_COLLECTOR_SECONDS = 30


def close(wishes: Wishes, run: float | None, evict_after: int | None, check_mode: bool) -> dict[str, Any]:
    with state.locked_unless(check_mode or not is_on_node()):
        found = look(wishes)
        remembered = found.node.state
        if not found.needs_idle or idle_work.is_superseded(run, remembered):
            return {"changed": False, "diff": [], "closed": False}
        node = dataclasses.replace(found.node, state=transitions.as_removal_sees(remembered))
        closed = transitions.close_for_removal(remembered, closure_for(node, False, evict_after), run)
        diff = config_files.diff(cordon.files_for(closed))
        return {"changed": bool(diff) if check_mode else cordon.enforce(closed), "diff": diff, "closed": True}


def remove(wishes: Wishes, run: float | None, check_mode: bool) -> dict[str, Any]:
    """Does nothing while a job could be harmed. Check mode shows the whole removal either way."""
    # The lock's own file would be a change to a node that has nothing of ours.
    with state.locked_unless(check_mode or not is_on_node()):
        found = look(wishes)
        diff, closure = found.diff, found.node.state.closure
        if check_mode or found.is_done:
            return {"changed": not found.is_done, "diff": diff, "plan": found.report().as_plan()}
        is_ready = not found.needs_idle or (closure and closure.declared == REMOVAL and idle_work.may_work(run))
        if not is_ready or idle_work.is_superseded(run, found.node.state):
            return {"changed": False, "diff": [], "plan": found.report().as_plan()}

        notes = _remove_from_idle_node(found, wishes) if found.needs_idle else _remove_at_once(found)
        _reopen_and_forget(found.site)
    after = look(wishes)
    report = after.report(*found.notes, *notes, *_outcome(after), worked=True)
    return {"changed": True, "diff": diff, "plan": report.as_plan()}


def _remove_from_idle_node(found: Removal, wishes: Wishes) -> list[Problem]:
    if found.node.is_undoing:
        raise Failure(*_roll_back())
    begun = state.update(transitions.begin_removal(found.node.state, config_files.read_installed(VERIFIED_FILES)))

    pool_changes = config_files.POOL in (begun.rollback or {})
    try:
        cordon.install_beside(dict.fromkeys(SETTINGS))
        support.unregister_links()
        startd = _start_on_site_config(found, pool_changes)
        offered = cost.advertised_gpus(startd, found.node.target)
        problems = removal_rules.newly_broken(found.node.startd, startd)
        problems += [] if wishes.return_to_service else removal_rules.offered_again(gpu_record.load(), offered)
    except Failure as failure:
        problems = list(failure.problems)
    if problems:
        reason = "Without the collection: " + " ".join(problem.message for problem in problems)
        site = removal_rules.fingerprint(found.node.target.config)
        recovery.reject(DECLARATION, reason, site, retest=False)
        raise Failure(*problems, *_roll_back())

    committed = state.update(transitions.commit_removal(begun))
    notes = _take_off_parts(found)
    if any(part.outdates_startd for part in found.leftovers.parts):
        _start_on_site_config(found, pool_changes)
    state.update(transitions.finish_removal(committed))
    return notes


def _remove_at_once(found: Removal) -> list[Problem]:
    """No startd runs, or nothing that is left matters to its jobs."""
    if config_files.read_installed(SETTINGS):
        # First, so that a startd which someone starts meanwhile names no program that is gone.
        leftovers.delete([paths.CONFIG_COPIES, paths.HOOK, *(paths.CONFIG_DIR / name for name in SETTINGS)])
        daemons.reconfigure(daemons.find_daemons().master)
    return _take_off_parts(found)


def _start_on_site_config(found: Removal, pool_changes: bool) -> Startd | None:
    if removal_rules.runs_startd(found.site):
        return restart_startd(found.node.target, pool_changes)
    daemons.reconfigure_master()
    stop_idle_startd(found.node.target.config)
    return None


def _roll_back() -> list[Problem]:
    if any(paths.DRIVER_LINKS.glob("*")):
        driver_links.install_links(driver_links.plan_links())
    config_files.install(offline.files_for(gpu_record.load()))
    return recovery.roll_back(DECLARATION)


def _take_off_parts(found: Removal) -> list[Problem]:
    with state.locked(paths.PACKAGE_LOCK):
        for part in found.leftovers.parts:
            part.take_off()
    has_units = any(leftovers.UNITS in path.parents for part in found.leftovers.parts for path in part.files)
    # A reload can take GPUs from running containers. Without one, systemd forgets our units at its next.
    if (found.needs_idle or (has_units and not found.node.startd)) and not docker_daemon.runs_containers():
        run_system("systemctl", "daemon-reload")
    if not docker_daemon.forget_restart():
        return []
    message = "Docker's daemon.json is the site's again, but Docker was not restarted, since it runs containers."
    return [Problem("docker_not_restarted", message, "Restart it once they have ended.")]


def _reopen_and_forget(site: Config | None) -> None:
    """The folder outlasts the hook, since a daemon that has just read the one would exit without the other."""
    leftovers.delete([paths.CONFIG_COPIES, paths.HOOK])
    if site and daemons.find_daemons().startd and not cordon.is_open(reload_startd(site, cordon.is_open)):
        message = "The collection's configuration is gone, but the startd still shows it or does not answer."
        raise Failure(Problem("reopen_failed", message, f"Read {site.value('STARTD_LOG')}, then run again."))
    leftovers.delete([paths.CONFIG_DIR, paths.REBOOTING, paths.STATE_DIR])


def _outcome(after: Removal) -> list[Problem]:
    """The site's configuration is the site's to choose, so what it does not give is said, and is no failure."""
    target, startd = after.node.target, after.node.startd
    if not startd:
        return []
    problems = removal_rules.missing_gpus(cost.advertised_gpus(startd, target), target.expected_gpus)
    unlisted = poll(
        lambda: collector_problem(target.config, startd),
        lambda problem: not problem or problem.code != "not_in_collector",
        _COLLECTOR_SECONDS,
    )
    return problems + ([dataclasses.replace(unlisted, code="leaves_pool")] if unlisted else [])
