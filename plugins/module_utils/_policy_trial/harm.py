"""What a slot's policy does to the job that runs in it. The order of the tests is that of the startd's own."""

from __future__ import annotations

import time

from .text_ads import TextAd, is_true, number, verdicts

# A limit of minutes where days were meant has not yet struck a job that has just begun.
LOOK_AHEAD_SECONDS = 3600

_SLOT_TIMES = ("enteredcurrentactivity", "enteredcurrentstate", "jobstart")
_SLOT_AGES = ("totaljobruntime", "totalclaimruntime")
_JOB_TIMES = ("jobcurrentstartdate", "jobcurrentstartexecutingdate", "jobstartdate", "enteredcurrentstatus")
_VANILLA, _VM = 5, 13


def _holds(knob: str) -> str:
    """A universe's own form of a knob counts where it has a value."""
    own = f"ifThenElse(TARGET.JobUniverse =?= {_VANILLA}, MY.{knob}_VANILLA, "
    own += f"ifThenElse(TARGET.JobUniverse =?= {_VM}, MY.{knob}_VM, undefined))"
    return is_true(f"ifThenElse(isBoolean({own} ? true : false), {own}, MY.{knob})")


_PREEMPTS = f'((MY.Activity =?= "Suspended" || !{_holds("WANT_SUSPEND")}) && {_holds("PREEMPT")})'
_RETIRED = "MY.TotalJobRunTime >= (MY.MaxJobRetirementTime ?: 0)"
# The worst first. A job that is told to retire is evicted in the end, whatever changes after that.
_FATES = (
    ("held", f"{_PREEMPTS} && {is_true('MY.WANT_HOLD')}"),
    ("evicted", _PREEMPTS),
    ("evicted", f'({_PREEMPTS} || MY.Activity =?= "Retiring") && {_RETIRED}'),
    ("suspended", f"{_holds('WANT_SUSPEND')} && {_holds('SUSPEND')}"),
)


def new_fate(before: TextAd, after: TextAd, job: TextAd, later: int = 0) -> str | None:
    """What the second slot would do to the job after so many more seconds, and the first would not."""
    slots = [_moved(_moved(slot, _SLOT_TIMES, -later), _SLOT_AGES, later) for slot in (before, after)]
    old, new = verdicts([test for _fate, test in _FATES], slots, _moved(job, _JOB_TIMES, -later))
    return next((fate for (fate, _test), was, will in zip(_FATES, old, new) if will and not was), None)


def at_its_end(free_slot: TextAd, job: TextAd) -> tuple[TextAd, TextAd]:
    """The slot and a job from the history, as if that had just run for as long as it did."""
    seconds = number(job, "jobduration") or number(job, "remotewallclocktime")
    began = str(int(time.time()) - seconds)
    busy = {"state": '"Claimed"', "activity": '"Busy"', "globaljobid": job.get("globaljobid", "undefined")}
    slot = {**free_slot, **busy, **dict.fromkeys(_SLOT_TIMES, began), **dict.fromkeys(_SLOT_AGES, str(seconds))}
    return slot, {**job, **dict.fromkeys(_JOB_TIMES, began)}


def _moved(ad: TextAd, names: tuple[str, ...], seconds: int) -> TextAd:
    return {**ad, **{name: str(number(ad, name) + seconds) for name in names if name in ad}}
