"""Changes to the pool of a node that already runs."""

from __future__ import annotations

import socket
from urllib.parse import urlsplit

from .._condor.classad import split_list
from .._system.errors import Failure, Problem
from . import config_files
from .staging import staged_config
from .target import Target

_COLLECTOR_PORT = 9618


def changes_membership(target: Target) -> bool:
    """Whether the declared pool file changes a value. Jobs could lose touch with their access point if it did.

    Raises Failure for a move to a collector that is not there, which would take the node out of any pool.
    """
    installed = config_files.read_installed(config_files.DECLARABLE)
    if installed.get(config_files.POOL) == target.files.get(config_files.POOL):
        return False
    before, after = staged_config(installed), target.config
    knobs = {found.knob for found in (*before, *after) if (found.file or "").endswith(f"/{config_files.POOL}")}
    # HTCondor reports no file for a line that repeats its default, as ours does for this knob.
    knobs.add("COLLECTOR_HOST")
    changed = {knob for knob in knobs if set(split_list(before.value(knob))) != set(split_list(after.value(knob)))}
    collectors = after.value("COLLECTOR_HOST")
    if "COLLECTOR_HOST" in changed and not any(map(_listens, split_list(collectors))):
        raise Failure(
            Problem(
                "collector_unreachable",
                f"No collector answers at {collectors}, so the node stays in the pool that it is in.",
                "Check htcondor_central_manager, and that the node reaches that host.",
            )
        )
    return bool(changed)


def _listens(collector: str) -> bool:
    try:
        address = urlsplit(f"//{collector}")
        socket.create_connection((address.hostname, address.port or _COLLECTOR_PORT), timeout=10).close()
    except (OSError, ValueError):
        return False
    return True
