"""Where a node stands in a rollout. Cheap enough to ask at every pass, since no GPU is touched."""

from __future__ import annotations

import contextlib
import dataclasses
import time
from collections.abc import Mapping

from .._condor import attributes, bulletins, installation, slot_state
from .._condor.config import Config, read_config
from .._condor.daemons import find_daemons, was_stopped_by_hand
from .._condor.startd import Startd, query_collector, try_query_startd
from .._protocol.status import PoolMember, RolloutStatus, Status
from .._system import paths
from .._system.errors import Failure
from .._system.polling import poll
from . import backfill, config_files, cordon, fill, idle_work, job_terms, state


def is_new(remembered: state.State, startd: Startd | None) -> bool:
    """Whether the pool loses nothing while this node is set up."""
    if remembered.closure:
        return remembered.closure.was_new
    if config_files.read_installed([config_files.STARTD]) or remembered.verified:
        return False
    return startd is None or not (startd.claims or startd.advertised_gpus)


def is_stopped(remembered: state.State, startd: Startd | None) -> bool:
    """That is how many administrators drain a node, so only their word starts it again."""
    closure = remembered.closure
    ours_to_start = remembered.restart_requested or is_new(remembered, startd) or (closure and closure.work_begun)
    return startd is None and not ours_to_start and was_stopped_by_hand()


def describe(remembered: state.State, startd: Startd | None) -> Status:
    closure = remembered.closure
    gpus = set(startd.advertised_gpus if startd else ())
    return Status(
        now=time.time(),
        machine=startd.machine.text("Machine") if startd else None,
        new=is_new(remembered, startd),
        running=startd is not None,
        no_slots=startd is not None and not startd.slots,
        stopped=is_stopped(remembered, startd),
        closed_since=closure.since if closure else None,
        work_begun=bool(closure and closure.work_begun),
        evicting=bool(closure and closure.evicting),
        cordon=remembered.cordon,
        drain_reason=startd.drain_reason if startd else None,
        jobs=backfill.awaited_claims(closure, startd),
        backfilling=backfill.is_open(remembered),
        backfill_due=startd is not None and backfill.is_due_to_end(closure, startd),
        failure=remembered.rejection.reason if remembered.rejection else None,
        verified=remembered.verified,
        filling=fill.is_open(remembered),
        gpus=len(gpus),
        free_gpus=len(gpus - {gpu for claim in (startd.claims if startd else ()) for gpu in claim.gpus}),
        shows_progress=bulletins.is_posted(attributes.ROLLOUT),
    )


def summarize(remembered: state.State, startd: Startd | None) -> list[str]:
    drain = startd.drain_reason if startd else None
    causes = [f"Cordoned: {remembered.cordon.reason}"] if remembered.cordon else []
    causes += [f"Closed until site finishes with it: {remembered.closure.reason}"] if remembered.closure else []
    causes += [f"Someone's drain is left as it is: {drain}"] if drain else []
    return (
        [*causes, *(f"Still running: {claim}." for claim in (startd.claims if startd else ()))] if causes else ["Open."]
    )


def observe(run: float | None, wait: float, ask_collector: bool) -> Status:
    """Waits first, if the node is closed, for this run to be able to work on it."""
    if not installation.is_complete():
        return describe(state.load(), None)
    config = read_config()

    def nothing_to_wait_for() -> bool:
        remembered = state.load()
        if not remembered.closure or idle_work.is_superseded(run, remembered):
            return True
        closure = remembered.closure
        if (closure.backfill or closure.filling) and (startd := try_query_startd(config)):
            claims = backfill.awaited_claims(closure, startd)
            fills_in_vain = closure.filling and (not claims or fill.is_outdated(closure.filling, claims))
            if fills_in_vain or backfill.is_due_to_end(closure, startd):
                return True
        return _is_ready(config, run)

    if wait > 0:
        poll(nothing_to_wait_for, bool, wait)
    remembered, running = state.load(), find_daemons().startd is not None
    startd = try_query_startd(config) if running else None
    seen = describe(remembered, startd)
    if running and not startd:
        # A startd that does not answer may have jobs.
        seen = dataclasses.replace(seen, running=True, new=False, stopped=False)
    terms = job_terms.by_slot(config) if seen.jobs and config.value(job_terms.LIMIT) else {}
    filling, deadline = remembered.closure.filling if remembered.closure else None, remembered.deadline
    return RolloutStatus(
        **vars(seen),
        idle=bool(remembered.closure) and _is_ready(config, run),
        superseded=idle_work.is_superseded(run, remembered),
        has_limits=job_terms.has_limits(config),
        limits={slot: job.limit for slot, job in terms.items() if job.limit and job.is_held_to_limit},
        fill_gap=filling.gap if filling else None,
        fill_outdated=fill.is_outdated(filling, seen.jobs),
        deadline=[deadline.jobs_end_by, deadline.at] if deadline else [],
        pool=_closed_in_pool(config) if ask_collector else None,
    )


def show_progress(figures: Mapping[str, object]) -> None:
    """Empty figures take the last ones down. A full disk must not stop the rollout for this."""
    if paths.HEALTH_PUBLISHER.exists() or not figures:
        with contextlib.suppress(OSError, Failure):
            bulletins.post(attributes.ROLLOUT, figures and {**figures, "At": int(time.time())})


def _is_ready(config: Config, run: float | None) -> bool:
    return not idle_work.is_occupied(run) and cordon.is_idle(config)


def _closed_in_pool(config: Config) -> dict[str, PoolMember] | None:
    """The machines that are closed or whose last change failed. None if the collector cannot be asked."""
    closed = f'({attributes.CORDONED} =?= true && {attributes.CORDONED_BY} =!= "{attributes.SETUP}")'
    draining = f"((Draining =?= true || {slot_state.MAY_BE_STOPPING}) && TotalGPUs > 0)"
    names = (
        "Machine",
        *slot_state.STOPPING_ATTRIBUTES,
        attributes.CORDONED,
        attributes.CORDONED_BY,
        attributes.FAILURE,
    )
    ads = query_collector(config, f"{closed} || {draining} || {attributes.FAILURE} =!= undefined", names)
    if ads is None:
        return None
    leaving = {ad.text("Machine") for ad in ads if slot_state.is_draining(ad) or slot_state.is_stopping(ad)}
    return {
        str(ad.text("Machine")): PoolMember(
            closed=ad.text("Machine") in leaving or ad.text(attributes.CORDONED_BY) not in (None, attributes.SETUP),
            cordoned=ad.text(attributes.CORDONED_BY) == attributes.ADMINISTRATOR,
            failure=ad.text(attributes.FAILURE),
        )
        for ad in ads
    }
