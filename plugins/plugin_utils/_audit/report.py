"""Collects the hosts' entries and writes the report's files."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...module_utils._system.errors import Failure, Problem
from ...module_utils._system.files import write_atomically
from .._data import from_data
from .formats import to_csv, to_html, to_json
from .model import Audit, Node
from .node import judge_node


def node_from_result(host: str, registered: Mapping[str, Any] | None) -> Node:
    """Reads what audit_node returned. There is no entry if the host left the play before, or in, that task."""
    if registered is None or "entry" not in registered:
        return judge_node(host, {"failed": True, "msg": "it left the play before the audit.", **(registered or {})})
    stored = json.loads(registered["entry"])
    return from_data(Node, stored)


def write_report(audit: Audit, folder: Path) -> dict[str, str]:
    """Returns the files by format. Raises Failure."""
    as_json = to_json(audit)
    texts = {"json": as_json + "\n", "csv": to_csv(audit), "html": to_html(as_json)}
    try:
        for suffix, text in texts.items():
            write_atomically(folder / f"audit.{suffix}", text.encode(errors="replace"))
    except OSError as error:
        message = f"The report cannot be written to {folder}: {error}."
        remedy = "Set gpufleet_report_dir to a folder that you can write to on the controller."
        raise Failure(Problem("report_unwritable", message, remedy)) from error
    return {suffix: str(folder / f"audit.{suffix}") for suffix in texts}
