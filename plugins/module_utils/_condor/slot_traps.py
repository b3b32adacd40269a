"""Slot settings that a startd takes without a word, and that do not do what they seem to."""

from __future__ import annotations

import filecmp
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from .._system.errors import Problem
from .._system.process import excerpt
from . import evaluation, releases
from .config import Config, Setting
from .slots import Slot
from .traps import trap
from .version import installed_version

IGNORED = "setting_ignored"
MISREAD = "setting_misread"
# HTCondor passes over names that end in ~, .rpmsave, .rpmnew and .dpkg-*, and reads these.
_BACKUP = re.compile(
    r"(.*)[._-](bak|bkp?|backup|old|orig|save|saved|tmp|new|disabled|off|ucf-\w+|\d{8})", re.IGNORECASE
)


def slot_traps(config: Config, slots: Sequence[Slot]) -> Iterator[Problem]:
    """`slots` are what the configuration gives, or none where that is unknown."""
    yield from _prefixed_in_vain(config)
    yield from _taken_literally(config)
    for number in sorted({slot.type for slot in slots} - {0}):
        yield from _misread(config, number, [slot for slot in slots if slot.type == number])
    if slots:
        yield from _unused(config, {slot.type for slot in slots})


def backup_traps(settings: Sequence[Setting]) -> Iterator[Problem]:
    for file in sorted({setting.file for setting in settings if setting.file}):
        if not (backup := _BACKUP.fullmatch(file)):
            continue
        if Path(backup[1]).is_file() and filecmp.cmp(file, backup[1], shallow=False):
            message = f"{file} is a copy of {backup[1]}. HTCondor reads both, so it would undo a later edit."
            yield Problem("backup_file_redundant", message, "Delete the copy, or end its name with ~.")
            continue
        names = excerpt(", ".join(setting.name for setting in settings if setting.file == file), 120)
        message = f"{file} looks like a backup, but HTCondor reads it, and it has the last word on {names}."
        yield Problem("backup_file_read", message, "If those settings are not meant, end its name with ~.")


def _prefixed_in_vain(config: Config) -> Iterator[Problem]:
    for setting in config.from_files(r"SLOT_TYPE_\d+_\w+|MACHINE_RESOURCE_(?!NAMES)\w+"):
        if setting.value and config.is_only_prefixed(setting.knob):
            effect = "has no effect: the startd looks for this knob under its plain name"
            yield trap(IGNORED, setting, effect, "Drop `STARTD.` from the name.")


def _taken_literally(config: Config) -> Iterator[Problem]:
    knobs = r"(NUM_SLOTS|SLOT)_TYPE_\d+(_PARTITIONABLE|_BACKFILL)?|NUM_(SLOTS|CPUS)|(RESERVED_)?MEMORY"
    for setting in config.from_files(rf"{knobs}|GPU_DISCOVERY_EXTRA|STARTD_DETECT_GPUS"):
        if re.search(r"(^|\s)#", setting.raw):
            yield trap(MISREAD, setting, "has a comment, which is part of the value", "Give it a line of its own.")
        elif setting.raw.startswith(('"', "'")):
            yield trap(MISREAD, setting, "has quotes, which are part of the value", "Delete them.")


def _unused(config: Config, in_use: set[int]) -> Iterator[Problem]:
    for setting in config.from_files(r"SLOT_TYPE_\d{1,9}"):
        number = int(setting.knob.rpartition("_")[2])
        count = config.value(f"NUM_SLOTS_TYPE_{number}")
        # A count of 0 turns a type off on purpose.
        if setting.value and number not in in_use and (not count or evaluation.integer(count)):
            remedy = f"Raise MAX_SLOT_TYPES to {number}." if count else f"Set NUM_SLOTS_TYPE_{number}."
            yield trap(IGNORED, setting, "makes no slot", remedy)
    for setting in config.from_files("NUM_SLOTS"):
        if setting.value and 0 not in in_use:
            yield trap(IGNORED, setting, "has no effect beside NUM_SLOTS_TYPE_<n>", "Delete the line.")


def _misread(config: Config, number: int, slots: Sequence[Slot]) -> Iterator[Problem]:
    shares, flag = config.get(f"SLOT_TYPE_{number}"), config.get(f"SLOT_TYPE_{number}_PARTITIONABLE")
    unreadable = bool(flag and flag.value and evaluation.boolean(flag.value) is None)
    if flag and unreadable:
        yield trap(IGNORED, flag, "is neither true nor false, so the slots are static", "Write `true`.")
    if not shares:
        return
    most = max(len(set(slot.gpus)) for slot in slots)
    if (not flag or unreadable) and most > 1:
        remedy = f"Set SLOT_TYPE_{number}_PARTITIONABLE = true, or to false if this is meant."
        yield trap("slot_not_partitionable", shares, f"makes a static slot, so one job takes all {most} GPUs", remedy)
    version = installed_version(config)
    unit = re.search(r"\b(?:m\w*|r\w*)\s*=\s*(\d+) ?[GT]i?B?\b", shares.value, re.IGNORECASE)
    if unit and version and not releases.has(version, releases.UNITS_IN_SLOT_TYPES):
        effect = f"gives {unit[1]} MiB of memory: units count only from {releases.UNITS_IN_SLOT_TYPES.releases}"
        yield trap(MISREAD, shares, effect, "Give the memory in MiB.")
