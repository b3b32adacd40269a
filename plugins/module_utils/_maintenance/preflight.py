"""What must hold before a running startd is told to read its files again."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from .._policy_trial import policy_trial
from .._rehearsal import rehearsal
from .._system.errors import Failure, Problem
from . import config_files
from .staging import staged_config


def require_safe_reconfig(files: Mapping[str, str | None], accept: Collection[str] = ()) -> None:
    """For the installed configuration, once these files of ours are in it. None removes one."""
    wanted = {**config_files.read_installed(config_files.NAMES), **files}
    config = staged_config({name: text for name, text in wanted.items() if text is not None})
    refuse(rehearsal.problems(config), accept)
    refuse(policy_trial.waiting_harm(config), accept)


def refuse(problems: Iterable[Problem], accept: Collection[str]) -> None:
    """`accept` has the codes that the administrator overrides."""
    standing = [problem for problem in problems if problem.code not in accept]
    if standing:
        raise Failure(*standing)
