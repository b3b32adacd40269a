"""Tries a configuration on a throwaway HTCondor before the real one is told to read it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from .._condor.classad import Ad
from .._condor.config import Config, Setting, read_config
from .._condor.evaluation import is_expression
from .._condor.policy import FORM, WRAPPED_KNOBS
from .._condor.startd import Startd, loaded_config
from .._maintenance import config_files
from .._system.errors import Problem
from .._system.process import excerpt
from . import blame, sandbox, value_types
from .stand_in_config import can_try_slots

INVALID = "policy_invalid"
FAILED = "rehearsal_failed"

_MOST_TRIALS = 4
_FATAL = re.compile(
    r'ERROR "(.*?)(?:" at line \d+ in file .*)?$|^.*?(Can\'t open ".*|The DaemonShutdown.*)', re.MULTILINE
)
# Since 25 the startd lives on, without that policy.
_PASSED_OVER = re.compile(r"Invalid expression (\w+): '")


@dataclass(frozen=True)
class Restart:
    """What the restarted startd's inventory program will print. With None, its slots are not tried."""

    gpus: Ad | None = None


@dataclass(frozen=True)
class _Finding:
    """`said` completes a sentence about the setting, if there is one to blame."""

    setting: Setting | None
    said: str
    ends_trial: bool = False
    leaves_no_slots: bool = False


def problems(config: Config, raw_lines: str | None = None, restart: Restart | None = None) -> list[Problem]:
    """Why the startd must not read this. `raw_lines` are the startd_gpu_config in it; by default the installed ones."""
    findings = [*_trial_findings(config, restart), *_unsound_values(config)]
    if not findings:
        return []
    compared = [*config.from_files(), *(one.setting for one in findings if one.setting)]
    loaded, tried = loaded_config(config, {setting.knob for setting in compared}), config
    # The running startd shows that it bears what it has loaded. The throwaway lacks root and a network, and may not.
    for _trial in range(_MOST_TRIALS):
        borne = [one.setting for one in findings if one.setting and one.ends_trial and _is_loaded(one.setting, loaded)]
        if restart or not borne:
            break
        tried = tried.without(borne[0])
        findings = [*_trial_findings(tried, None), *_unsound_values(config)]

    if raw_lines is None:
        raw_lines = config_files.read_installed([config_files.EXTRA]).get(config_files.EXTRA, "")
    found: dict[Setting | None, Problem] = {}
    for one in findings:
        if one.setting is None:
            if loaded and (suspects := _suspects(config, loaded)):
                found.setdefault(None, _unexplained(one.said, suspects))
        elif not _is_loaded(one.setting, loaded):
            found.setdefault(one.setting, _refusal(one, one.setting, raw_lines))
        elif restart and one.ends_trial:
            found.setdefault(one.setting, _unexplained(one.said, [one.setting]))
    return list(found.values())


def _suspects(config: Config, loaded: Config) -> list[Setting]:
    """The lines that the startd has not loaded. Those that we generate count only if the installed ones pass."""
    # A random value differs at each reading.
    new = [one for one in config.from_files() if not _is_loaded(one, loaded) and "$RANDOM_" not in one.raw.upper()]
    written = [one for one in new if not blame.is_generated(one)]
    if written or not new or any(one.ends_trial for one in _trial_findings(read_config(), None)):
        return written
    return new


def _is_loaded(setting: Setting | None, loaded: Config | None) -> bool:
    return bool(setting and loaded and loaded.value(setting.knob).split() == setting.value.split())


def _has_daemons(config: Config) -> bool:
    """HTCondor's tools can be installed without them."""
    return os.access(config.value("SBIN") + "/condor_master", os.X_OK)


def _trial_findings(config: Config, restart: Restart | None) -> Iterator[_Finding]:
    if not _has_daemons(config):
        return
    try:
        trial = sandbox.try_out(config, restart.gpus if restart and can_try_slots(config) else None)
    except sandbox.NoSandboxError as error:
        yield _Finding(None, f"could not be started: {error}", ends_trial=True)
        return
    if trial.slots is None:
        words = _last_words(trial.log)
        yield _Finding(blame.named_in(words, config), f'exits, and says: "{words}"', ends_trial=True)
        return
    broken = Startd(trial.slots).broken_slots
    if len(broken) == len(trial.slots):
        words = excerpt(broken[0].reason if broken else _last_words(trial.log))
        setting = blame.named_in(words, config) or next(iter(config.from_files(r"(NUM_)?SLOTS?_TYPE_\d+")), None)
        yield _Finding(setting, f'has no working slot, and says: "{words}"', ends_trial=True, leaves_no_slots=True)
    for knob in dict.fromkeys(_PASSED_OVER.findall(trial.log)):
        yield _Finding(config.get(knob), f'drops that policy, and says: "Invalid expression {knob}"')


def _last_words(log: str) -> str:
    """The startd's log comes first. A value that it quotes can be very long."""
    fatal = _FATAL.search(log)
    lines = [line for line in log.splitlines() if "ERROR" in line and "SECMAN:2003" not in line] or log.splitlines()[
        -1:
    ]
    words = (fatal[1] or fatal[2]) if fatal else " ".join(lines[:2]) or "nothing"
    return excerpt(re.sub(r"(?<= expression): '.*", "", words), 400)


def _unsound_values(config: Config) -> Iterator[_Finding]:
    """What a startd reads only once it has a job, or a slot of some type."""
    for setting, expected in value_types.mistyped(config):
        yield _Finding(setting, f"expects {expected} there")
    for setting in config.from_files(FORM.format(f"({'|'.join(WRAPPED_KNOBS)})")):
        if setting.value and not is_expression(setting.value):
            yield _Finding(setting, "cannot read it as a ClassAd expression")


def _refusal(finding: _Finding, setting: Setting, raw_lines: str) -> Problem:
    line = setting if is_expression(setting.value) else blame.own_line(setting, raw_lines)
    who = (
        "A test copy of HTCondor, started with that line,"
        if finding.ends_trial or "says" in finding.said
        else "HTCondor"
    )
    remedy = "Correct that line. Until then do not reconfigure HTCondor: the startd could exit, and its jobs would die."
    if config_files.is_ours(line):
        variables = "startd_gpu_config" if not blame.is_generated(line) else "startd_gpu_attributes"
        remedy = f"Correct {variables}. The node's own HTCondor has not been touched."
    code = "startd_no_slots" if finding.leaves_no_slots else INVALID
    return Problem(code, f"{line.where}: `{line.name} = {excerpt(line.raw, 200)}`. {who} {finding.said}.", remedy)


def _unexplained(said: str, suspects: list[Setting]) -> Problem:
    lines = "; ".join(f"{one.name} ({one.where})" for one in suspects[:5]) + ("; and more" if suspects[5:] else "")
    return Problem(
        FAILED,
        f"The configuration could not be tried out: a test copy of HTCondor {said}. These lines are in doubt: {lines}.",
        "Correct them. If they are right, load those in the site's files with `condor_reconfig` while the node is "
        f"idle, and run with `gpufleet_accept: [{FAILED}]`.",
    )
