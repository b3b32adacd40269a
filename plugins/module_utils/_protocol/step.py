"""A piece of work for which a node must be closed and idle."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Step:
    # Compared, stored and hashed, so no release may change one. It carries what tells one change from another, such as
    # a version, and is the same on every node that gets that change.
    id: str
    # Only shown.
    text: str
    # The declared configuration is of no use without it, so even what needs no restart waits.
    holds_files: bool = False

    @classmethod
    def from_option(cls, given: str | Mapping[str, Any]) -> Step:
        """A plain string is its own id."""
        if isinstance(given, Mapping):
            return cls(given["id"], given["text"], given.get("holds_files", False))
        return cls(given, given)
