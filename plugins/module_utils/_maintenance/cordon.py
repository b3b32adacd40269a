"""Closes a node to new jobs through START: that evicts nothing, can be undone, and survives a reboot.

One file serves maintenance, a deadline and the administrator alike. It goes when none wants it.
"""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Collection, Iterator, Mapping

from .._condor import attributes, slot_state, start_clauses
from .._condor.config import Config, read_config
from .._condor.daemons import find_daemons
from .._condor.policy import GIVING_WAY, RUNS_HERE, forms_in
from .._condor.reload import reload_startd
from .._condor.startd import Startd, try_query_startd
from .._system import paths
from .._system.clock import utc
from .._system.errors import Failure, Problem
from . import backfill, config_files, fill, job_terms, preflight, state
from .staging import staged_config

_NO_CRON_JOBS = "# HTCondor's GPU monitor would keep the driver in use.\nSTARTD.STARTD_CRON_JOBLIST =\n"


def cordon_text(config: Config, wanted: state.State) -> str | None:
    """Wraps every form of START that the configuration has. None for an open node with no deadline."""
    lines = _closing_lines(config, wanted) + _deadline_lines(config, wanted.deadline)
    return config_files.HEADER + lines if lines else None


def _gate_lines(config: Config, name: str, gate: str) -> str:
    clause = f"STARTD.{name} = {gate}\nSTARTD.STARTD_ATTRS = $(STARTD_ATTRS) {name}\n"
    # On lines of their own, so that a comment at the end of the site's expression cannot swallow ours.
    return clause + "".join(
        f"STARTD.{knob} @=end\n  ( $({knob})\n  ) && MY.{name}\n@end\n" for knob in forms_in(config, "START")
    )


def _deadline_lines(config: Config, deadline: state.Deadline | None) -> str:
    """The gate lapses at the deadline, so that a rollout which is given up keeps no job out for good."""
    if not deadline or not job_terms.has_limits(config):
        return ""
    fits = f"(time() + $({job_terms.LIMIT}) <= MY.{attributes.JOBS_END_BY}) =?= true"
    ad = {attributes.DEADLINE: deadline.at, attributes.JOBS_END_BY: deadline.jobs_end_by}
    gate = f"((time() < MY.{attributes.DEADLINE}) =!= true || {RUNS_HERE} || {fits})"
    return config_files.attribute_lines(ad) + _gate_lines(config, start_clauses.DEADLINE, gate)


def _closing_lines(config: Config, wanted: state.State) -> str:
    closure, reasons = wanted.closure, [one for one in (wanted.cordon, wanted.closure) if one]
    if not reasons:
        return ""
    ways_in = filter(None, (f"MY.{attributes.CORDONED} =!= true", backfill.gate(wanted), fill.gate(config, wanted)))
    gates = _gate_lines(config, start_clauses.OPEN, " || ".join(ways_in))
    closed_by = attributes.SETUP if closure and closure.was_new else attributes.MAINTENANCE
    ad = {
        attributes.CORDONED: True,
        attributes.CORDON_REASON: "; ".join(one.reason for one in reasons),
        attributes.CORDON_SINCE: min(one.since for one in reasons),
        attributes.CORDONED_BY: attributes.ADMINISTRATOR if wanted.cordon else closed_by,
    }
    eviction = _eviction_lines(config) if closure and closure.evicting else ""
    quiet = _NO_CRON_JOBS if closure and closure.idle_work else ""
    return (
        state.cordons_comment(wanted)
        + config_files.attribute_lines(ad)
        + gates
        + backfill.config_lines(config, wanted)
        + fill.config_lines(config, wanted)
        + eviction
        + quiet
    )


def _eviction_lines(config: Config) -> str:
    return "".join(
        f"STARTD.{knob} = {value}\n" for name, value in GIVING_WAY.items() for knob in forms_in(config, name)
    )


def files_for(wanted: state.State, files: Mapping[str, str] | None = None) -> dict[str, str | None]:
    """The files that tell a state to HTCondor, once its parser has shown that it reads them, and reads them last.

    `files` are the declared ones that they will stand beside; by default, those that are installed.
    """
    files = config_files.read_installed(config_files.DECLARABLE) if files is None else files
    config = staged_config(files)
    cordon = cordon_text(config, wanted)
    if cordon:
        staged_config({**files, config_files.CORDON: cordon})
    failure = wanted.rejection and config_files.attribute_lines({attributes.FAILURE: wanted.rejection.reason})
    return {config_files.CORDON: cordon, config_files.FAILURE: config_files.HEADER + failure if failure else None}


def install_beside(files: Mapping[str, str | None]) -> None:
    """Installs declared files. They may bring new forms of START, which a cordon must wrap too."""
    remembered = state.load()
    if remembered.closure or remembered.cordon or remembered.deadline:
        declared = {**config_files.read_installed(config_files.DECLARABLE), **files}
        texts = {name: text for name, text in declared.items() if text is not None and name in config_files.DECLARABLE}
        files = {**files, **files_for(remembered, texts)}
    config_files.install(files)


def is_closed(remembered: state.State, startd: Startd | None) -> bool:
    """Whether maintenance has closed the node. True at any stage of closing or reopening."""
    if remembered.closure or remembered.cordon:
        return bool(remembered.closure)
    in_ad = startd is not None and any(slot.get(attributes.CORDONED) for slot in startd.slots)
    text = config_files.read_installed([config_files.CORDON]).get(config_files.CORDON)
    # A file that no state explains is taken away as a closure is.
    return in_ad or (text is not None and (attributes.CORDONED in text or not remembered.deadline))


def holds(startd: Startd | None) -> bool:
    """Whether every slot refuses new jobs. One without START takes none, and a drain's own START replaces ours."""
    return startd is not None and all(
        slot.get(attributes.CORDONED) is True
        and (
            not slot_state.has_start(slot)
            or start_clauses.reads(slot, attributes.CORDONED)
            or slot_state.is_draining(slot)
        )
        for slot in startd.slots
    )


def is_idle(config: Config) -> bool:
    """Whether no job runs here and none can start. A restart would also cancel a drain, which is not ours to end."""
    daemons = find_daemons()
    if not daemons.startd:
        return True
    startd, remembered = try_query_startd(config), state.load()
    if (
        startd is None
        or len(daemons.starters) > sum(map(slot_state.has_starter_without_job, startd.slots))
        or backfill.is_open(remembered)
        or (remembered.closure and remembered.closure.filling)
        or any(slot.get(attributes.BACKFILLING) or slot.get(attributes.FILLING) for slot in startd.slots)
    ):
        return False
    return holds(startd) and not startd.claims and startd.drain_reason is None


def enforce(wanted: state.State, accept: Collection[str] = ()) -> bool:
    """Stores a state and has the startd show it. Returns whether anything changed. The caller holds the lock."""
    files, before = files_for(wanted), state.load()
    closing = bool(wanted.closure or wanted.cordon)
    in_effect = holds if closing else is_open
    config, runs = read_config(), find_daemons().startd is not None
    is_new = bool(config_files.pending_changes(files))
    changed = is_new or paths.UNLOADED.exists() or (runs and not in_effect(try_query_startd(config)))
    if changed and runs:
        preflight.require_safe_reconfig(files, accept)
    state.save(wanted)
    if is_new:
        paths.UNLOADED.touch()
    config_files.install(files)
    # One may have started meanwhile.
    if changed and find_daemons().startd and not in_effect(reload_startd(config, in_effect)):
        raise Failure(_INEFFECTIVE if closing else _not_reopened(config))
    paths.UNLOADED.unlink(missing_ok=True)
    return changed or dataclasses.replace(before, last_run=wanted.last_run) != wanted


def still_closed(closure: state.Closure) -> Problem:
    return Problem(
        "node_closed",
        f"The node stays closed to new jobs, as it has been since {utc(closure.since)} ({closure.reason}).",
        "Mend the problem above, or take the change out of the inventory. The next run then reopens the node.",
    )


@contextlib.contextmanager
def saying_if_closed(closure: state.Closure | None) -> Iterator[None]:
    """A failure on a closed node also says that the node stays so."""
    try:
        yield
    except Failure as failure:
        if closure:
            raise Failure(*failure.problems, still_closed(closure)) from failure
        raise


def is_open(startd: Startd | None) -> bool:
    return startd is not None and not any(slot.get(attributes.CORDONED) for slot in startd.slots)


_INEFFECTIVE = Problem(
    "cordon_ineffective",
    "The node could not be closed: some slot would still start jobs. Nothing was restarted.",
    "Compare `condor_status -af Name Start` with `condor_config_val -startd -verbose START`. Settings in the "
    "service's environment, or made with condor_config_val -rset, beat all files.",
)


def _not_reopened(config: Config) -> Problem:
    return Problem(
        "reopen_failed",
        "The node should be open again, but the startd still refuses jobs or does not answer.",
        f"Read {config.value('STARTD_LOG')}, then run the playbook again.",
    )
