"""The effective configuration, as HTCondor's own parser gives it to the startd."""

from __future__ import annotations

import copy
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from .._system import paths
from .._system.errors import Failure, Problem
from .._system.files import digest
from .classad import literal
from .tools import run_tool

PREFIX = "STARTD."
# The variable with the administrator's own lines, and the file that holds it line for line.
RAW_SOURCE, RAW_LINES = "startd_gpu_config", "extra.conf"

# What a startd reads only when it starts: its resources and how they are cut into slots.
READ_AT_START = (
    r"MACHINE_RESOURCE_\w+|STARTD_DETECT_GPUS|NUM_SLOTS(_TYPE_\d+)?|SLOT_TYPE_\d+(_PARTITIONABLE|_BACKFILL)?"
    r"|NUM_CPUS|MAX_NUM_CPUS|COUNT_HYPERTHREAD_CPUS|MEMORY|RESERVED_MEMORY"
)

_RECORD = re.compile(
    r"^(?P<name>[^\s#=]+) (?:= ?(?P<raw>.*)|@=(?P<tag>\w+)\n(?P<block>(?:.*\n)*?)@(?P=tag))\n # at: (?P<at>.*)\n",
    re.MULTILINE,
)
_END_OF_VALUE = re.compile(r"\n # default:|\n# Parameters with names that match ")
# HTCondor replaces this macro until none is left, so no configuration value can hold it in one piece.
_DOLLAR_MACRO = re.compile(r"(?<=\$)(?=\(DOLLAR\))", re.IGNORECASE)
_ORIGIN = re.compile(r"(?P<file>.*?), line (?P<line>\d{1,9})\b(?:, use (?P<template>\w+:\w+))?")


@dataclass(frozen=True)
class Setting:
    """One knob and the line that won, which may `use` a template. Built-in and detected values have no file."""

    name: str
    value: str
    raw: str
    file: str | None = None
    line: int | None = None
    template: str | None = None

    @property
    def knob(self) -> str:
        """The name in capitals, without the startd's prefix."""
        return self.name.upper().removeprefix(PREFIX)

    @property
    def where(self) -> str:
        through = f", use {self.template}" if self.template else ""
        source = RAW_SOURCE if self.file == str(paths.CONFIG_DIR / RAW_LINES) else self.file
        return f"{source}, line {self.line}{through}" if self.file else "HTCondor's defaults"


class Config:
    """Settings by name, in any letter case. STARTD.X beats X, as it does in the startd."""

    def __init__(self, settings: Iterable[Setting]) -> None:
        listed = list(settings)
        self._settings = {setting.name.upper(): setting for setting in listed}
        # Where X and STARTD.X are both set, a dump shows STARTD.X twice.
        self._times_listed = Counter(setting.knob for setting in listed)

    def __iter__(self) -> Iterator[Setting]:
        return (setting for name, setting in self._settings.items() if PREFIX + name not in self._settings)

    def get(self, knob: str) -> Setting | None:
        return self._settings.get(PREFIX + knob.upper()) or self._settings.get(knob.upper())

    def is_only_prefixed(self, knob: str) -> bool:
        """The startd finds its resources and a slot type's settings by their plain names, and misses such a knob."""
        return PREFIX + knob.upper() in self._settings and self._times_listed[knob.upper()] == 1

    def value(self, knob: str) -> str:
        setting = self.get(knob)
        return setting.value if setting else ""

    def from_files(self, pattern: str = ".*") -> list[Setting]:
        """The settings that some file made, among the knobs that match the pattern."""
        return [setting for setting in self if setting.file and re.fullmatch(pattern, setting.knob, re.IGNORECASE)]

    def without(self, setting: Setting) -> Config:
        rest = copy.copy(self)
        rest._settings = {name: found for name, found in self._settings.items() if found.knob != setting.knob}
        return rest

    def startup_fingerprint(self) -> str:
        """Changes exactly when the configuration asks for other resources or slots."""
        return digest({found.knob: found.value.split() for found in self.from_files(READ_AT_START) if found.value})


def escape(text: str) -> str:
    """Keeps HTCondor from expanding anything in one line of text. It passes over dollars that come in pairs."""
    return re.sub(r"\$\$?", lambda found: "$$" if found[0] == "$$" else "$(DOLLAR)", text)


def config_literal(value: object) -> str:
    """A configuration value that HTCondor reads as this ClassAd value. Raises ValueError where there is none."""
    return escape(literal(value, cut_at=_DOLLAR_MACRO))


def read_config(root: Path | None = None, renames: Iterable[tuple[str, str]] = ()) -> Config:
    """Reads as the condor user, since daemons refuse files that it cannot read.

    `renames` turn the paths of a staged copy back into the ones that the administrator knows.
    """
    source = ["-root-config", str(root)] if root else []
    outcome = run_tool("condor_config_val", *source, "-subsystem", "STARTD", "-dump", "-verbose", as_daemon=True)
    output, complaint = outcome.stdout, outcome.describe()
    for staged, real in renames:
        output, complaint = output.replace(staged, real), complaint.replace(staged, real)
    if not outcome.ok:
        raise Failure(
            Problem(
                "config_invalid",
                f"HTCondor cannot read its configuration: condor_config_val {complaint}.",
                "Correct that line, or let the condor user read that file. Until then do not reconfigure or restart "
                "HTCondor: its daemons would exit.",
            )
        )
    return parse_dump(output)


def parse_dump(text: str) -> Config:
    """Reads `condor_config_val -dump -verbose`."""
    records = list(_RECORD.finditer(text))
    ends = [record.start() for record in records[1:]] + [len(text)]
    return Config(_setting(record, text[record.end() : end]) for record, end in zip(records, ends))


def _setting(record: re.Match[str], notes: str) -> Setting:
    expanded = _END_OF_VALUE.split(notes)[0].partition(" # expanded:")[2]
    origin = _ORIGIN.match(record["at"])
    return Setting(
        name=record["name"],
        value=re.sub(r"\n # *", "\n", expanded).strip(),
        raw=(record["raw"] or record["block"] or "").strip(),
        file=origin["file"] if origin else None,
        line=int(origin["line"]) if origin else None,
        template=origin["template"] if origin else None,
    )
