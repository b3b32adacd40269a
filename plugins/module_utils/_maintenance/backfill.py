"""Lends a closed node's free GPUs to jobs that give way, while it waits for the others."""

from __future__ import annotations

from .._condor import attributes
from .._condor.config import Config, read_config
from .._condor.policy import GIVING_WAY, RUNS_HERE, forms_in
from .._condor.startd import Startd
from .._protocol.status import Claim
from . import config_files, job_terms
from .state import Closure, State

# The stages. PAUSED admits no more, and lets those that have started run on.
OPEN, PAUSED, ENDING = "open", "paused", "ending"

GIVES_WAY = job_terms.GIVES_WAY.format(f"$({job_terms.GUEST}:false)")


def is_open(remembered: State) -> bool:
    closure = remembered.closure
    return closure is not None and closure.backfill == OPEN and not remembered.cordon


def awaited_claims(closure: Closure | None, startd: Startd | None) -> list[Claim]:
    """Since the backfill began, only fillers and jobs that give way can have started."""
    if startd is None or closure is None or closure.backfill in (None, ENDING):
        return startd.claims if startd else []
    terms = job_terms.by_slot(read_config()) if closure.has_filled else {}
    fillers = {name for name, job in terms.items() if not job.gives_way}
    return Startd(
        [
            slot
            for slot in startd.slots
            if (slot.integer("JobStart") or slot.integer("EnteredCurrentState") or 0) < closure.backfill_since
            or slot.text("Name") in fillers
        ]
    ).claims


def is_due_to_end(closure: Closure | None, startd: Startd | None) -> bool:
    return closure is not None and closure.backfill in (OPEN, PAUSED) and not awaited_claims(closure, startd)


def next_stage(closure: Closure, startd: Startd | None, wanted: bool, due: bool) -> str | None:
    """`startd` must have been asked after the cordon took hold. `due` says that work on the node can follow."""
    draining = startd is not None and startd.drain_reason is not None
    admits = wanted and not (due or closure.work_begun or closure.evicting or draining)
    if closure.backfill is None:
        return OPEN if admits and startd is not None and startd.claims else None
    if closure.backfill == ENDING or (due and not draining and is_due_to_end(closure, startd)):
        return ENDING
    return OPEN if admits else PAUSED


def gate(remembered: State) -> str:
    """Who may start on the closed node."""
    closure = remembered.closure
    if not closure or not is_open(remembered):
        return RUNS_HERE
    return f"{RUNS_HERE} || ({GIVES_WAY} && time() >= {closure.backfill_since})"


def config_lines(config: Config, remembered: State) -> str:
    closure = remembered.closure
    if is_open(remembered):
        # Below any running job's rank, so that the negotiator has none give way to one that is about to.
        ranks = "".join(f"STARTD.{knob} = -1e9\n" for knob in forms_in(config, "RANK"))
        return config_files.attribute_lines({attributes.BACKFILLING: True}) + ranks
    if not closure or closure.backfill != ENDING:
        return ""
    return f"GPUFLEET_IS_BACKFILL = (MY.JobStart >= {closure.backfill_since} && {GIVES_WAY}) =?= true\n" + "".join(
        f"STARTD.{knob} @=end\n  ($(GPUFLEET_IS_BACKFILL)) ? {value} : ( $({knob}:undefined)\n  )\n@end\n"
        for name, value in GIVING_WAY.items()
        for knob in forms_in(config, name)
    )
