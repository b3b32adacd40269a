"""Tries a new policy on the jobs that a node runs and has run lately, before the startd gets it."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from .._condor import attributes
from .._condor.config import Config, Setting
from .._maintenance import config_files
from .._maintenance.staging import site_config, staged_config
from .._system.errors import Problem
from .._system.process import excerpt
from . import admission, clauses, harm
from .coming_policy import ENDING_KNOBS, ComingPolicy, coming_policy
from .snapshot import Snapshot, describe_job, take_snapshot
from .text_ads import TextAd

HARMS_JOBS = "policy_harms_jobs"

_MOST_NAMED = 5


@dataclass(frozen=True)
class Outcome:
    problems: list[Problem] = field(default_factory=list)
    # Lines for the plan.
    effects: list[str] = field(default_factory=list)


def try_policy(config: Config, raw_lines: str) -> Outcome:
    """For a whole change. Only what the raw lines and the site's files would do is a problem.

    The declared policies do what they are documented to do. So a finding must also show with the installed ones.
    """
    snapshot = take_snapshot(config)
    if not snapshot:
        return Outcome()
    coming = coming_policy(snapshot, config)
    if not coming.changed:
        return Outcome()
    fates, (admitted, kept) = _fates(snapshot, coming), _admitted(snapshot, coming)
    problems = []
    if fates:
        problems += _harm_problems(snapshot, _with_installed_policies(snapshot, raw_lines), raw_lines, fates)
    if _shuts_node(snapshot, coming, admitted, kept):
        by_lines = _with_installed_policies(snapshot, raw_lines)
        refusal = _shuts_node(snapshot, by_lines, *_admitted(snapshot, by_lines))
        problems += [_admission_problem(refusal, snapshot, by_lines, raw_lines)] if refusal else []
    return Outcome(problems, _effects(snapshot, coming, len(admitted) - len(kept), fates))


def waiting_harm(config: Config) -> list[Problem]:
    """What lines that wait unloaded in the site's files would do to the running jobs, at any reconfig."""
    snapshot = take_snapshot(config)
    if not snapshot or not snapshot.running:
        return []
    installed = config_files.read_installed([config_files.EXTRA, config_files.STAMP])
    # A startd that has read the site's files without ours only gets back the policy that was in force.
    if config_files.STAMP in installed and attributes.CONFIGURED_WITH.lower() not in snapshot.slots[0]:
        return []
    raw_lines = installed.get(config_files.EXTRA, "")
    return _harm_problems(snapshot, _with_installed_policies(snapshot, raw_lines), raw_lines, snapshot.running)


def _with_installed_policies(snapshot: Snapshot, raw_lines: str) -> ComingPolicy:
    installed = config_files.read_installed([*config_files.DECLARABLE, config_files.STAMP])
    return coming_policy(snapshot, staged_config({**installed, config_files.EXTRA: raw_lines}))


def _fates(snapshot: Snapshot, coming: ComingPolicy) -> dict[str, str]:
    """By the name of the job's slot."""
    fates = {}
    for before, after in zip(snapshot.slots, coming.slots):
        job = snapshot.running.get(before["name"])
        if job and _ending_changes(after, coming):
            if now := harm.new_fate(before, after, job):
                fates[before["name"]] = f"{now} at once"
            elif soon := harm.new_fate(before, after, job, harm.LOOK_AHEAD_SECONDS):
                fates[before["name"]] = f"{soon} within the hour"
    return fates


def _ending_changes(slot: TextAd, coming: ComingPolicy) -> list[str]:
    """The changed attributes that may have a say in whether a job runs on. That is none for most changes."""
    return _changes_behind(ENDING_KNOBS, slot, coming)


def _changes_behind(knobs: Collection[str], slot: TextAd, coming: ComingPolicy) -> list[str]:
    needs = clauses.references(" ".join(f"MY.{knob}" for knob in knobs), slot)
    used = {name.lower() for name in (*needs.of_slot, *needs.missing_from_slot, *needs.of_job)}
    return [knob for name, knob in coming.changed.items() if name in used]


def _admitted(snapshot: Snapshot, coming: ComingPolicy) -> tuple[list[TextAd], list[TextAd]]:
    """The jobs that some free slot admits today, and those of them that one would still admit."""
    before, after = admission.free_slots(snapshot.slots), admission.free_slots(coming.slots)
    answers = [(job, admission.admitting([*before, *after], job)) for job in snapshot.jobs]
    today = [(job, starts) for job, starts in answers if any(starts[: len(before)])]
    return [job for job, _starts in today], [job for job, starts in today if any(starts[len(before) :])]


def _shuts_node(
    snapshot: Snapshot, coming: ComingPolicy, admitted: list[TextAd], kept: list[TextAd]
) -> admission.Refusal | None:
    before, after = admission.free_slots(snapshot.slots), admission.free_slots(coming.slots)
    if admitted and not kept:
        slot = next(new for old, new in zip(before, after) if admission.admitting([old], admitted[0])[0])
        return admission.why_refused(slot, admitted)
    shut = {name: found for name, found in admission.shut_slots(after, snapshot).items() if found.is_certain}
    was_shut = admission.shut_slots(before, snapshot) if shut else {}
    return next((found for name, found in shut.items() if name not in was_shut), None)


def _effects(snapshot: Snapshot, coming: ComingPolicy, turned_away: int, fates: dict[str, str]) -> list[str]:
    jobs, lines = len(snapshot.jobs), []
    before, after = admission.free_slots(snapshot.slots)[:1], admission.free_slots(coming.slots)[:1]
    if jobs and after and _changes_behind(["start"], after[0], coming):
        lines.append(f"Of {jobs} running and recent job{'s' * (jobs != 1)}, {turned_away} would no longer start here.")
    lines += [f"{describe_job(snapshot.running[name]).capitalize()} would be {fate}." for name, fate in fates.items()]
    if after and _ending_changes(after[0], coming):
        cut_short = sum(
            bool(harm.new_fate(harm.at_its_end(before[0], job)[0], *harm.at_its_end(after[0], job)))
            for job in snapshot.recent
        )
        lines += [f"{cut_short} of the recent jobs would not have run to their end."] if cut_short else []
    return lines


def _harm_problems(snapshot: Snapshot, coming: ComingPolicy, raw_lines: str, among: Collection[str]) -> list[Problem]:
    fates = {name: fate for name, fate in _fates(snapshot, coming).items() if name in among}
    if not fates:
        return []
    jobs = [f"{describe_job(snapshot.running[name])} would be {fate}" for name, fate in fates.items()]
    more = f"; and {len(jobs) - _MOST_NAMED} more" if len(jobs) > _MOST_NAMED else ""
    slot = next(slot for slot in coming.slots if slot["name"] in fates)
    lines = _own_lines(_ending_changes(slot, coming), raw_lines)
    message = f"{_quoted(lines)} With that, {'; '.join(jobs[:_MOST_NAMED])}{more}."
    return [Problem(HARMS_JOBS, message, _remedy(HARMS_JOBS, lines))]


def _admission_problem(refusal: admission.Refusal, snapshot: Snapshot, coming: ComingPolicy, raw_lines: str) -> Problem:
    knobs = [knob for slot in coming.slots for knob in _changes_behind(["start"], slot, coming)]
    lines = _own_lines(list(dict.fromkeys(knobs)), raw_lines)
    whom = "no job that it admits today" if snapshot.jobs and not refusal.is_certain else "no job to its GPUs"
    message = f"{_quoted(lines)} With that, the node would admit {whom}. {refusal}"
    return Problem(admission.NO_JOB, message, _remedy(admission.NO_JOB, lines))


def _own_lines(knobs: list[str], raw_lines: str) -> list[Setting]:
    """As the administrator wrote them, with the macros that they use. Those of startd_gpu_config come first."""
    site = site_config(raw_lines)
    settings = [found for found in map(site.get, knobs) if found and found.file]
    macros = [site.get(name) for found in settings for name in re.findall(r"\$\((\w+)", found.raw)]
    lines = dict.fromkeys([*settings, *(found for found in macros if found and found.file)])
    return sorted(lines, key=lambda found: not config_files.is_ours(found))[:_MOST_NAMED]


def _quoted(lines: list[Setting]) -> str:
    quotes = [f"{found.where}: `{found.name} = {excerpt(found.raw, 200)}`." for found in lines]
    return " ".join(quotes) or "A line was taken out of the configuration."


def _remedy(code: str, lines: list[Setting]) -> str:
    accept = f"If you mean it, run the site playbook with `gpufleet_accept: [{code}]`"
    if all(map(config_files.is_ours, lines)):
        return f"Correct startd_gpu_config. {accept}."
    return f"Correct that line before anything reconfigures HTCondor. {accept}, or load it with `condor_reconfig`."
