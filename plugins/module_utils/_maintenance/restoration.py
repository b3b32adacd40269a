"""Puts back the collection's own files where something else has deleted them or cut them short."""

from __future__ import annotations

from collections.abc import Collection

from .._condor.config import read_config
from .._condor.daemons import find_daemons
from .._condor.reload import reload_startd
from .._system import paths
from .._system.errors import Failure, Problem
from . import config_copies, config_files, preflight

DAMAGED = "own_files_damaged"


def damage() -> Problem | None:
    names = ", ".join(map(str, config_copies.damaged()))
    if not names:
        return None
    remedy = (
        "Run the site playbook without --check, which puts them back. "
        f"If a tool such as Puppet purges {paths.CONFIG_D}, have it spare {paths.HOOK.name}."
    )
    return Problem(DAMAGED, f"These files of the collection's are gone or cut short: {names}.", remedy)


def require_intact(check_mode: bool) -> None:
    """Check mode cannot put them back, and goes on with the copies unless HTCondor's tools no longer work."""
    problem = damage()
    if problem and not (check_mode and _is_readable()):
        raise Failure(problem)


def restore_files(accept: Collection[str] = ()) -> list[str]:
    """Returns their names. The startd may have read what was left, so it reads again. The caller holds the lock."""
    restored = [str(path) for path in config_copies.damaged()]
    if restored:
        config_files.install({})
    if paths.UNLOADED.exists() and find_daemons().startd:
        preflight.require_safe_reconfig({}, accept)
        reload_startd(read_config(), bool)
    paths.UNLOADED.unlink(missing_ok=True)
    return restored


def _is_readable() -> bool:
    try:
        read_config()
    except Failure:
        return False
    return True
