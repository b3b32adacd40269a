"""What a package manager must offer for updates of the whole system, which are fetched now and installed later."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from .._system.errors import Failure, Problem
from .._system.process import Outcome
from .staging import complaint


@dataclass(frozen=True)
class Scope:
    security_only: bool
    # Names, or patterns with * and ?.
    kept: Sequence[str]
    # Held packages that may be updated all the same. Every other hold stands.
    released: Sequence[str]


@dataclass(frozen=True)
class Pending:
    # Full versions by name, with the new packages that the updates need.
    install: dict[str, str]
    # Their updates need something that is kept, or missing.
    kept_back: list[str]


class Upgrader(Protocol):
    """Keeps its own lists and downloads in a folder, so that it installs what it fetched, however much later."""

    def refresh(self) -> None:
        """Raises Failure if a repository is down, since its updates would be missed."""

    def tells_security_updates(self) -> bool: ...

    def pending(self, scope: Scope) -> Pending: ...

    def download(self, scope: Scope) -> Outcome: ...

    def upgrade(self, scope: Scope) -> Outcome:
        """Removes nothing but what the package manager replaces by itself. Services restart as their packages want."""

    def add(self, versions: Mapping[str, str], scope: Scope) -> Outcome:
        """Installs some of the pending packages."""

    def repair(self, scope: Scope) -> None:
        """Finishes what it can of an installation that was cut short."""


def require_lists(outcome: Outcome) -> None:
    if not outcome.ok:
        message = f"The list of updates could not be fetched: {complaint(outcome)}"
        raise Failure(Problem("repository_error", message, "Mend or disable that repository, and run again."))


def unresolvable(outcome: Outcome) -> Failure:
    message = f"The package manager finds no way to update the node: {complaint(outcome)}"
    return Failure(Problem("packages_unresolvable", message, "Make `apt-get check` or `dnf check` pass on the node."))
