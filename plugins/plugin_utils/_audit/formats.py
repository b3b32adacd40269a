"""The audit as JSON, CSV and one HTML page."""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import json
import re
from pathlib import Path
from string import Template

from ...module_utils._gpu.gates import GATES, TESTED
from ...module_utils._system.clock import utc
from .model import NOTE, Audit, Gpu, Node

_PAGE = Path(__file__).with_name("page")
_COLUMNS = (
    *("host", "host_state", "expected", "driver_version", "htcondor_version", "reboot_pending", "closed", "findings"),
    *("pci_address", "uuid", "model", "mig_instances", "gpu_state", *GATES, "offline", "jobs", "stopped_at"),
    *("code", "cause", "remedy"),
    *("serial", "offline_by", "offline_reason", "offline_since", "closed_reason", "closed_since", "health"),
    *("steps", "updated_at"),
)
# Where a spreadsheet could start a cell, also one that splits at semicolons, and would then see a formula.
_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[=+\-@])""")


def to_json(value: Audit | Node) -> str:
    return json.dumps(value, default=vars, separators=(",", ":"))


def to_csv(audit: Audit) -> str:
    """A row for each GPU, and one for a host that shows none."""
    text = io.StringIO()
    writer = csv.DictWriter(text, _COLUMNS)
    writer.writeheader()
    for node in audit.nodes:
        shared = _as_text(_node_cells(node))
        writer.writerows([{**shared, **_as_text(_gpu_cells(gpu))} for gpu in node.gpus] or [shared])
    return text.getvalue()


def to_html(audit_json: str) -> str:
    """The data is inert JSON, which the script shows only as text. The policy lets nothing else run or load."""
    style, script = ((_PAGE / name).read_text(encoding="utf-8") for name in ("audit.css", "audit.js"))
    return Template((_PAGE / "audit.html").read_text(encoding="utf-8")).substitute(
        policy=f"default-src 'none'; style-src '{_hash(style)}'; script-src '{_hash(script)}'",
        style=style,
        script=script,
        data=audit_json.replace("<", "\\u003c"),
    )


def _node_cells(node: Node) -> dict[str, object]:
    findings = [finding for finding in node.findings if finding.severity != NOTE]
    cells: dict[str, object] = {
        "host": node.host,
        "host_state": node.state,
        "expected": node.expected,
        "driver_version": node.driver_version,
        "htcondor_version": node.htcondor_version,
        "reboot_pending": node.reboot_pending,
        "closed": node.closed,
        "closed_reason": node.closed_reason,
        "closed_since": utc(node.closed_since) if node.closed_since else None,
        "health": node.health,
        "steps": ", ".join(f"{name} {revision}" for name, revision in sorted(node.steps.items())),
        "updated_at": utc(node.updated_at) if node.updated_at else None,
        "findings": " ".join(dict.fromkeys(finding.code for finding in findings)),
    }
    # A row whose GPU has no cause of its own shows the worst that no other row would.
    causes = [gpu.cause for gpu in node.gpus]
    worst = next((finding for finding in findings if finding not in causes), None)
    return {**cells, "code": worst.code, "cause": worst.message, "remedy": worst.remedy} if worst else cells


def _gpu_cells(gpu: Gpu) -> dict[str, object]:
    cells: dict[str, object] = {
        "pci_address": gpu.pci_address,
        "uuid": gpu.uuid,
        "model": gpu.model,
        "mig_instances": gpu.mig_instances,
        "gpu_state": gpu.state,
        **gpu.gates,
        TESTED: {True: "passed", False: "failed", None: "not tested"}[gpu.gates[TESTED]],
        "serial": gpu.serial,
        "offline": gpu.offline,
        "offline_by": gpu.offline_by,
        "offline_reason": gpu.offline_reason,
        "offline_since": utc(gpu.offline_since) if gpu.offline_since else None,
        "jobs": ", ".join(gpu.jobs),
        "stopped_at": gpu.stopped_at,
    }
    cause = gpu.cause
    return {**cells, "code": cause.code, "cause": cause.message, "remedy": cause.remedy} if cause else cells


def _as_text(cells: dict[str, object]) -> dict[str, object]:
    return {name: _cell(value) for name, value in cells.items()}


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return _FORMULA.sub(r"\1'", value) if isinstance(value, str) else value


def _hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
