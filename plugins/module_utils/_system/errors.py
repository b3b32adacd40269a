"""What goes wrong, always with its cause and its remedy."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    """A finding. The code is public and stable; the wording is not."""

    code: str
    message: str
    remedy: str
    device: str | None = None

    def __str__(self) -> str:
        return f"[{self.code}] {self.message} Remedy: {self.remedy}"


class Failure(Exception):  # noqa: N818
    """Problems that stop the work. Modules turn this into a failed task."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__("\n".join(str(problem) for problem in problems))
        self.problems = problems


class TasksNeeded(Failure):
    """The work can go on only when the controller has run some of the site's tasks."""


class RebootNeeded(Failure):
    """The work is done as far as it can be without a reboot."""
