"""A piece of work for which a node must be closed and idle."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    # Compared, stored and hashed, so no release may change one. It carries what tells one change from another, such as
    # a version, and is the same on every node that gets that change.
    id: str
    # Only shown.
    text: str

    @classmethod
    def from_option(cls, given: str | Mapping[str, str]) -> Step:
        """A plain string is its own id."""
        return cls(given["id"], given["text"]) if isinstance(given, Mapping) else cls(given, given)
