"""What a node remembers between runs, so that any run can finish another's work."""

from __future__ import annotations

import contextlib
import dataclasses
import fcntl
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._condor import attributes
from .._condor.classad import parse_ad
from .._condor.config import PREFIX
from .._protocol.status import Cordon
from .._system import paths
from .._system.errors import Failure, Problem
from .._system.files import make_directory, read_text, write_atomically
from .._system.polling import poll
from .._system.records import as_comment, commented_record, reading, record_text
from . import config_files
from .fill_rule import Awaited

# Each version only added keys, each with a default.
VERSION = 4
# The name of a cordon that was given none.
UNNAMED = ""
_LOCK_SECONDS = 900


@dataclass(frozen=True)
class Filling:
    """What START needs in order to fill a closed node's wait."""

    jobs: list[Awaited]
    # The latest that a job from before the closing can end.
    ends_by: int
    # The start and end of a time in which no node is worked on, or empty.
    gap: list[int]
    evicts_at: int | None


@dataclass(frozen=True)
class Deadline:
    jobs_end_by: int
    at: int
    # The files and roles that the owed change is to.
    concerns: list[str]


@dataclass(frozen=True)
class Closure:
    """Why maintenance has closed the node."""

    since: int
    reason: str
    declaration: str
    # The GPUs that the node offered when it was closed.
    served: list[str]
    # Files and roles. Only a run that declares one can tell whether its change still stands.
    waiting_for: list[str]
    # The id of one of `owed_restarts`.
    owed_restart: str | None
    # For each GPU that was tested before the work began, the runtimes in which it did not pass.
    faults_before: dict[str, list[str]] = dataclasses.field(default_factory=dict)
    work_begun: bool = False
    # Names the change alike on every node that gets it, so that one node can vouch for the others.
    change: str = ""
    declared: str | None = None
    was_running: bool = True
    was_new: bool = False
    # The PCI addresses of the GPUs that worked when the work began.
    healthy_before: list[str] = dataclasses.field(default_factory=list)
    evicting: bool = False
    # Set while roles work on the node, whose GPUs nothing else may then touch.
    idle_work: bool = False
    reboots: int = 0
    undoing: bool = False
    # The stage of the backfill, if there has been one, and when it began.
    backfill: str | None = None
    backfill_since: int = 0
    # The collector that listed the node when the work began.
    listed_by: str | None = None
    # Whether START let jobs reach the GPUs when the node was closed.
    admitted: bool = False
    filling: Filling | None = None
    # Fillers outlast the filling.
    has_filled: bool = False


@dataclass(frozen=True)
class Rejection:
    """A change that was rolled back. Trying it again would close the node for nothing."""

    # The fingerprint of the configuration. Empty where roles had worked on the node, which no configuration shows.
    target: str
    at: int
    reason: str
    # The fingerprint of the variables, and the files and roles that the change was to.
    declared: str | None = None
    concerns: list[str] = dataclasses.field(default_factory=list)


@dataclass(frozen=True)
class State:
    closure: Closure | None = None
    # The last verified files. Set from just before new ones go in until those are verified or rolled back.
    rollback: dict[str, str] | None = None
    rejection: Rejection | None = None
    # The administrators' cordons, by name.
    cordons: dict[str, Cordon] = dataclasses.field(default_factory=dict)
    # Kept for a node that waits for its turn.
    restart_requested: bool = False
    # The last change that passed verification.
    verified: str | None = None
    # A run that began before this time leaves the node alone.
    last_run: float = 0
    # Of the rollout in which the node owes a change.
    deadline: Deadline | None = None

    @property
    def cordon(self) -> Cordon | None:
        """All of them as one."""
        reasons = [f"{name}: {one.reason}" if name else one.reason for name, one in sorted(self.cordons.items())]
        return Cordon(min(one.since for one in self.cordons.values()), "; ".join(reasons)) if reasons else None


def load() -> State:
    text = read_text(paths.STATE)
    return State(cordons=_cordons_in_force()) if text is None else parse(text)


def cordons_comment(state: State) -> str:
    return as_comment(VERSION, {"cordons": dataclasses.asdict(state)["cordons"]}) if state.cordons else ""


def _cordons_in_force() -> dict[str, Cordon]:
    """Only an administrator may lift one, so they outlast the loss of the file."""
    text = config_files.read_installed([config_files.CORDON]).get(config_files.CORDON, "")
    if record := commented_record(text):
        remedy = "Delete that comment, and set the cordon again."
        with reading(paths.CONFIG_DIR / config_files.CORDON, record, VERSION, remedy) as stored:
            return _cordons(stored)
    # Release 0.2.0 wrote only the attributes.
    ad, _unread = parse_ad(text.replace(PREFIX, ""))
    cordon = Cordon(ad.integer(attributes.CORDON_SINCE) or 0, ad.text(attributes.CORDON_REASON) or "no reason given")
    return {UNNAMED: cordon} if ad.text(attributes.CORDONED_BY) == attributes.ADMINISTRATOR else {}


def _cordons(stored: Mapping[str, Any]) -> dict[str, Cordon]:
    named = stored.get("cordons") or ({UNNAMED: stored["cordon"]} if stored.get("cordon") else {})
    return {name: Cordon(**one) for name, one in dict(named).items()}


def _closure(stored: Mapping[str, Any]) -> Closure:
    closure = Closure(**stored)
    if filling := stored.get("filling"):
        jobs = [Awaited(**job) for job in filling["jobs"]]
        return dataclasses.replace(closure, filling=dataclasses.replace(Filling(**filling), jobs=jobs))
    return closure


def parse(text: str) -> State:
    remedy = "Move it away and run the site playbook, which works out from the node what is still owed. Cordons stay."
    with reading(paths.STATE, text, VERSION, remedy) as stored:
        closure, rollback, rejection = stored["closure"], stored["rollback"], stored["rejection"]
        return State(
            _closure(closure) if closure else None,
            None if rollback is None else dict(rollback),
            Rejection(**rejection) if rejection else None,
            _cordons(stored),
            **{key: stored[key] for key in ("restart_requested", "verified", "last_run") if key in stored},
            deadline=Deadline(**stored["deadline"]) if stored.get("deadline") else None,
        )


def save(state: State) -> None:
    cordon = dataclasses.asdict(state.cordon) if state.cordon else None
    write_atomically(paths.STATE, record_text(VERSION, {**dataclasses.asdict(state), "cordon": cordon}))


def update(wanted: State) -> State:
    """Stores the result of one of `transitions`, if it differs. The caller holds the lock."""
    if wanted != load():
        save(wanted)
    return wanted


@contextlib.contextmanager
def locked(lock: Path | None = None) -> Iterator[None]:
    """One run at a time changes a node. Only root can open the lock, so no job can hold it."""
    lock = lock or paths.LOCK
    make_directory(paths.STATE_DIR)
    descriptor = os.open(lock, os.O_WRONLY | os.O_CREAT, 0o600)
    try:
        if not poll(lambda: _try_lock(descriptor), bool, _LOCK_SECONDS):
            raise Failure(
                Problem(
                    "node_locked",
                    f"Another run has been changing this node for more than {_LOCK_SECONDS} seconds.",
                    f"Let it finish, or find it with `fuser {lock}`.",
                )
            )
        yield
    finally:
        os.close(descriptor)


def locked_unless(check_mode: bool) -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext() if check_mode else locked()


def _try_lock(descriptor: int) -> bool:
    # Unlike flock, lockf is not inherited by a forked GPU probe, which may hang for good.
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
