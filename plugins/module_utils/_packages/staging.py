"""A package change: fetched with its way back while jobs run, made when they have ended, undone if it fails."""

from __future__ import annotations

import contextlib
import dataclasses
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._system.errors import Failure, Problem
from .._system.files import read_text, write_atomically
from .._system.process import Outcome, excerpt
from .._system.records import reading, record_text
from .model import Installed, Manager, Transaction

VERSION = 1
FETCHED, BEGUN, MADE, UNDOING = "fetched", "begun", "made", "undoing"
UNFINISHED = (BEGUN, UNDOING)


@dataclass(frozen=True)
class Staged:
    """`request` is the fingerprint of what was asked for, and `notes` are the asker's own."""

    request: str
    install: dict[str, str]
    remove: list[str]
    # The version that each package of the transaction had, if it had one.
    before: dict[str, str]
    # File names by package.
    files: dict[str, str]
    way_back: dict[str, str]
    # The packages that an undo is about. Other dependencies stay as the change leaves them.
    family: list[str]
    notes: dict[str, Any]
    stage: str = FETCHED

    def still_fits(self, installed: Mapping[str, Installed]) -> bool:
        touched = (*self.install, *self.remove)
        return {name: installed[name].version for name in touched if name in installed} == self.before


@dataclass(frozen=True)
class Store:
    """One subject's change, in a folder of its own."""

    folder: Path
    manager: Manager

    def load(self) -> Staged | None:
        text = read_text(self._record)
        if not text:
            return None
        with reading(self._record, text, VERSION, "Move it away, check the packages by hand and run again.") as stored:
            return Staged(**{name: value for name, value in stored.items() if name != "version"})

    def save(self, staged: Staged, **changes: Any) -> Staged:
        staged = dataclasses.replace(staged, **changes)
        write_atomically(self._record, record_text(VERSION, dataclasses.asdict(staged)))
        return staged

    @contextlib.contextmanager
    def online(self) -> Iterator[None]:
        """Refreshes the repositories' lists. One that is down may be why the block then fails."""
        self.manager.refresh()
        try:
            yield
        except Failure as failure:
            if not self.manager.complaints:
                raise
            message = f"The package manager said: {excerpt(' '.join(self.manager.complaints), 700)}"
            said = Problem("repository_error", message, "Mend that first, if it is about a repository that is needed.")
            raise Failure(*failure.problems, said) from failure

    def fetch(
        self, request: str, transaction: Transaction, in_family: Callable[[str], bool], notes: dict[str, Any]
    ) -> Staged:
        """Not saved yet: the caller may still refuse it, for instance for what `way_back` lacks."""
        installed, touched = self.manager.installed(), [*transaction.install, *transaction.remove]
        before = {name: installed[name].version for name in touched if name in installed}
        family = sorted(name for name in touched if in_family(name))
        strangers = sorted(set(transaction.remove) - set(family))
        if strangers:
            message = f"The change would also remove {', '.join(strangers)}."
            raise Failure(Problem("packages_conflict", message, "Remove or upgrade those first, or keep the version."))
        files = self.manager.download(transaction.install, self.folder)
        missing = sorted(set(transaction.install) - set(files))
        if missing:
            remedy = f"Check that the node reaches its repositories, and that {self.folder} has room."
            raise Failure(Problem("download_failed", f"{', '.join(missing)} could not be downloaded.", remedy))
        way_back = self.manager.download({name: before[name] for name in family if name in before}, self.folder)
        return Staged(
            request, transaction.install, transaction.remove, before, _names(files), _names(way_back), family, notes
        )

    def is_ready(self, staged: Staged, request: str) -> bool:
        """Other packages may have changed while the node waited for its jobs."""
        if (staged.stage, staged.request) != (FETCHED, request):
            return False
        files = [self.folder / name for name in staged.files.values()]
        return staged.still_fits(self.manager.installed()) and self.manager.can_apply(files, staged.remove)

    def make(self, staged: Staged) -> Outcome:
        """The caller saves it as MADE once it is content, and holds the packages again."""
        self.save(staged, stage=BEGUN)
        return self._reach(staged.install, staged.files, staged.remove)

    def undo(self, staged: Staged) -> None:
        self.save(staged, stage=UNDOING)
        gone = lacking_way_back(staged)
        installed = self.manager.installed()
        added = [name for name in staged.install if name not in staged.before and name in installed]
        remove = [name for name in added if name in staged.family or not installed[name].sound]
        wanted = {name: staged.before[name] for name in staged.way_back}
        outcome = None if gone else self._reach(wanted, staged.way_back, remove)
        if not outcome or not outcome.ok:
            # Trying again would end the same way, and would stand in the way of any other version.
            self.forget(None)
            why = complaint(outcome) if outcome else f"there is no file for {', '.join(gone)}"
            raise Failure(
                Problem(
                    "rollback_failed",
                    f"The previous packages could not be put back: {why}",
                    f"Ask for a version that works, or install the files in {self.folder} by hand.",
                )
            )

    def forget(self, keep: Mapping[str, str] | None) -> None:
        """`keep` are the files of what is installed now: the next change's way back, if the repository drops them.

        With None, every file stays.
        """
        self._record.unlink(missing_ok=True)
        for path in self.folder.iterdir():
            if keep is not None and path.is_file() and path.name not in keep.values():
                path.unlink()

    def _reach(self, versions: Mapping[str, str], files: Mapping[str, str], remove: list[str]) -> Outcome:
        installed = self.manager.installed()
        due = [name for name, version in versions.items() if _as_held(installed.get(name)) != Installed(version, True)]
        remove = [name for name in remove if name in installed]
        self.manager.release([name for name in (*due, *remove) if name in installed and installed[name].held])
        return self.manager.apply([self.folder / files[name] for name in due], remove)

    @property
    def _record(self) -> Path:
        return self.folder / "change.json"


def lacking_way_back(staged: Staged) -> list[str]:
    return [
        f"{name} {staged.before[name]}"
        for name in staged.family
        if name in staged.before and name not in staged.way_back
    ]


def complaint(outcome: Outcome) -> str:
    """The lines of a package manager's output that say what went wrong."""
    lines = f"{outcome.stdout}\n{outcome.stderr}".splitlines()
    errors = [line for line in lines if re.search(r"\b(error|failed)\b|^E:", line, re.IGNORECASE)]
    return excerpt(" ".join(errors), 600) or f"the package manager {outcome.describe()}"


def _as_held(package: Installed | None) -> Installed | None:
    return package and dataclasses.replace(package, held=True)


def _names(files: Mapping[str, Path]) -> dict[str, str]:
    return {name: path.name for name, path in files.items()}
