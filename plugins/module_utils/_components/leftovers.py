"""What the components have put on a node, as the steps by which `remove` takes it off."""

from __future__ import annotations

import enum
import os
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from .._condor.config import Config
from .._system import originals
from .._system.errors import Failure, Problem
from .._system.process import run_system

UNITS = Path("/etc/systemd/system")


class Stage(enum.IntEnum):
    """The order of a removal: each kind of thing goes before what it needs."""

    UNITS = enum.auto()
    SETTINGS = enum.auto()
    HOLDS = enum.auto()
    HOST = enum.auto()
    SOURCES = enum.auto()
    CREDENTIALS = enum.auto()
    FILES = enum.auto()


@dataclass(frozen=True)
class Part:
    """One step of the removal. It is found again until it is wholly done."""

    stage: Stage
    what: str
    files: list[Path] = field(default_factory=list)
    # Comes before the files go.
    action: Callable[[], object] | None = None
    # A job may be using it.
    disturbs: bool = False
    # A startd that was started before it went would show what the node no longer has.
    outdates_startd: bool = False
    diff: dict[str, str] | None = None

    def take_off(self) -> None:
        if self.action:
            self.action()
        delete(self.files)


@dataclass
class Leftovers:
    """`notes` say what stays, and what the site must see to from now on."""

    site: Config | None = None
    parts: list[Part] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)

    def add_files(self, part: Part) -> None:
        """Adds a part only if it has files. It takes in those of an earlier part with the same words."""
        earlier = [path for other in self.parts if other.what == part.what for path in other.files]
        if earlier or part.files:
            others = [other for other in self.parts if other.what != part.what]
            self.parts = [*others, replace(part, files=[*earlier, *part.files])]


class Holds(NamedTuple):
    ours: set[str]
    # These are the site's, or may be.
    others: set[str]


def recorded_holds(subject: str, held: set[str]) -> Holds:
    """Ours are those that were not there when the collection first held a package of that subject."""
    before = originals.load(subject)
    ours = held - set(before["held"]) if before else set()
    return Holds(ours, held - ours)


def package_additions(files: list[Path]) -> Part:
    what = "remove the additions to HTCondor's package"
    return Part(Stage.FILES, what, files, disturbs=True, outdates_startd=True)


def node_programs(files: list[Path]) -> Part:
    return Part(Stage.FILES, "remove the node programs", files)


def unrecorded(what: str, remedy: str) -> Problem:
    return Problem("left_in_place", f"{what}, since the node has no record that the collection changed that.", remedy)


def present(*candidates: Path) -> list[Path]:
    return [path for path in candidates if os.path.lexists(path)]


def delete(files: Iterable[Path]) -> None:
    for path in files:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def stop_units(*units: str) -> None:
    """A unit that systemd does not know needs no stopping, so a refusal is no failure."""
    # One by one: a pattern matches only what runs at that moment, and a timer could start its service a moment later.
    for unit in units:
        run_system("systemctl", "stop", unit)
    run_system("systemctl", "reset-failed", *units)


def require(succeeded: bool, code: str, command: str) -> None:
    if not succeeded:
        raise Failure(Problem(code, f"`{command}` failed.", "Run it as root to see why, then run the playbook again."))
