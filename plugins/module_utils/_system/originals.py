"""What the collection found before it changed something of the site's, so that removal can put it back.

Files with names of our own need no record. What has none is left as it is.
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._packages.model import Installed
from . import paths
from .files import read_text, write_atomically
from .records import reading, record_text

VERSION = 1
DAEMON_JSON, DOCKER_GROUP, SSH_LIBRARY_LINK, SIF_TEST = "daemon_json", "docker_group", "ssh_library_link", "sif_test"
DRIVER_HOLDS, HTCONDOR_HOLDS = "driver_holds", "htcondor_holds"
# There from a change on the idle node until it is confirmed or undone.
UNVERIFIED_DAEMON_JSON = "unverified_daemon_json"
UPDATE_HOLDS, FIREWALL = "update_holds", "firewall"


def load(subject: str) -> dict[str, Any] | None:
    text = read_text(_path(subject))
    if text is None:
        return None
    remedy = "Move it away. The remove playbook then leaves that change in place."
    with reading(_path(subject), text, VERSION, remedy) as stored:
        return dict(stored["found"])


def note(subject: str, **found: Any) -> None:
    """Call it before the change. Only root can read it, since daemon.json may hold a proxy's password."""
    write_atomically(_path(subject), record_text(VERSION, {"found": found}), 0o600)


def forget(subject: str) -> None:
    _path(subject).unlink(missing_ok=True)


def note_addition(subject: str, check_mode: bool) -> dict[str, Any]:
    """For what a role adds with one of Ansible's own modules."""
    changed = load(subject) is None
    if changed and not check_mode:
        note(subject)
    return {"changed": changed}


def note_holds(subject: str, installed: Mapping[str, Installed]) -> None:
    """Only the first time: later, some of the holds are ours."""
    if load(subject) is None:
        note(subject, held=sorted(name for name, package in installed.items() if package.held))


def _path(subject: str) -> Path:
    return paths.ORIGINALS / f"{subject}.json"
