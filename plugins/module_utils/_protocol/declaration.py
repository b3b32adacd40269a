"""What a run asks of a node. Modules take it as `declaration`."""

from __future__ import annotations

import pwd
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .._system.errors import Failure, Problem
from .._system.files import digest
from .step import Step


@dataclass(frozen=True)
class SelftestSettings:
    enabled: bool = True
    user: str = "nobody"
    timeout: int = 60

    def validate(self) -> None:
        if self.timeout < 1:
            raise Failure(Problem("bad_variable", "selftest_timeout must be at least 1.", "Allow some seconds."))
        try:
            if pwd.getpwnam(self.user).pw_uid != 0:
                return
            complaint = "is root, for whom a GPU may work that no job can use"
        except KeyError:
            complaint = "has no account on this node"
        message = f"selftest_user {self.user!r} {complaint}."
        raise Failure(Problem("bad_variable", message, "Name a user that jobs run as."))


@dataclass(frozen=True)
class Declaration:
    """What one run asks for.

    A file that is None is its role's to decide, and stays as it is. `idle_steps` are what each role of the run will
    do once the node is idle.
    """

    files: Mapping[str, str | None]
    attributes: Mapping[str, Any]
    idle_steps: Mapping[str, Sequence[Step]]
    selftest: SelftestSettings = field(default_factory=SelftestSettings)
    # The fingerprint of the variables that all this comes from.
    declared: str | None = None
    # The same as release 0.2.0 would have stored it.
    formerly_declared: str | None = None
    # The problem codes whose refusal the administrator overrides.
    accept: Sequence[str] = ()

    def covers(self, file_or_role: str) -> bool:
        return file_or_role in self.files or file_or_role in self.idle_steps

    @property
    def roles_with_idle_steps(self) -> list[str]:
        return [role for role, steps in self.idle_steps.items() if steps]

    @property
    def all_idle_steps(self) -> list[Step]:
        return [step for steps in self.idle_steps.values() for step in steps]

    @property
    def texts(self) -> dict[str, str]:
        return {name: text for name, text in self.files.items() if text is not None}

    @property
    def fingerprint(self) -> str:
        return digest([self.texts, {role: [step.id for step in steps] for role, steps in self.idle_steps.items()}])
