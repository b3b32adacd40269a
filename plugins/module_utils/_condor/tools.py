"""Runs HTCondor's own tools the way its daemons would see the machine."""

from __future__ import annotations

import os
import pwd
import shutil
from collections.abc import Mapping

from .._system.process import MAX_OUTPUT_BYTES, SYSTEM_PATH, Outcome, run

DAEMON_USER = "condor"


def environment() -> dict[str, str]:
    """Nothing from a login shell: a stray _CONDOR_* or LD_LIBRARY_PATH would hide what the service really gets."""
    clean = {"PATH": f"{os.environ.get('PATH') or SYSTEM_PATH}:{SYSTEM_PATH}", "LC_ALL": "C"}
    if "CONDOR_CONFIG" in os.environ:
        clean["CONDOR_CONFIG"] = os.environ["CONDOR_CONFIG"]
    return clean


def is_installed() -> bool:
    return shutil.which("condor_config_val", path=environment()["PATH"]) is not None


def daemon_user() -> str | None:
    """The account that daemons drop to, if this machine has it."""
    try:
        return pwd.getpwnam(DAEMON_USER).pw_name
    except KeyError:
        return None


def run_tool(
    *argv: str,
    timeout: float = 30,
    as_daemon: bool = False,
    settings: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    most_bytes: int = MAX_OUTPUT_BYTES,
) -> Outcome:
    """`settings` override the configuration for this one call."""
    overrides = {f"_CONDOR_{name}": value for name, value in (settings or {}).items()}
    user = daemon_user() if as_daemon else None
    return run(argv, timeout=timeout, env={**environment(), **overrides}, user=user, stdin=stdin, most_bytes=most_bytes)
