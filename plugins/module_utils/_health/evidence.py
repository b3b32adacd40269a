"""Collects what a vendor asks for with a returned card. Changes nothing, and needs no answer from the card."""

from __future__ import annotations

import base64
import dataclasses
import gzip
import io
import json
import os
import re
import shutil
import socket
import tarfile
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._gpu import kernel, xid
from .._gpu.model import Device, GpuReport
from .._gpu.survey import SUBSETS, survey
from .._system.clock import utc
from .._system.process import SYSTEM_PATH, run_system
from . import gpu_record, life
from .gpu_names import find_gpu
from .gpu_record import Card
from .life import Life

_PROBE_SECONDS, _BUG_REPORT_SECONDS = 60, 600
_LINES_IN_SUMMARY, _MOST_LINES = 12, 2000
# A token, a password in a URL, and a value under a telling name.
_SECRET = re.compile(
    r"eyJ[\w-]+\.[\w-]+\.[\w-]*|(?<=://)[^/\s:@]+:[^/\s@]+(?=@)"
    r"|(?P<name>(?:password|passwd|secret|token|credential|api[_-]?key)\w*[\"']?\s*[=:]\s*)(?:\"[^\"\n]*\"|'[^'\n]*'|\S+)",
    re.IGNORECASE,
)


def collect(name: str, check_mode: bool) -> dict[str, Any]:
    # CUDA would load the kernel module.
    hardware = survey(_PROBE_SECONDS, [subset for subset in SUBSETS if subset != "cuda"])
    cards = gpu_record.remember(gpu_record.load(), hardware, 0)
    card = find_gpu(name, cards, hardware).card
    device, history = card.device_in(hardware), life.of_card(life.load(), card) or Life()
    lines = _xid_lines(card)
    reports, missing = ({}, ["Nothing is collected in check mode."]) if check_mode else _makers_reports(card, hardware)
    summary = [*summarize(card, device, history, hardware, lines), "", *missing]
    files = {
        "summary.txt": "\n".join(summary) + "\n",
        "gpu.json": _json({"card": card, "device": device, "driver": hardware.driver, "problems": hardware.problems}),
        "history.json": _json(history),
        "xid.log": "".join(f"{line}\n" for line in lines),
        **reports,
    }
    folder = re.sub(r"[^\w-]", "_", f"gpu-{card.serial or card.uuid or card.pci_address}")
    return {
        "changed": False,
        "name": folder,
        "summary": without_secrets(files["summary.txt"]).splitlines(),
        "archive": base64.b64encode(_archive(folder, files)).decode(),
    }


def summarize(card: Card, device: Device | None, history: Life, hardware: GpuReport, xid_lines: list[str]) -> list[str]:
    answers, outage = device is not None and device.index is not None, card.outage()
    facts = {
        "Serial number": card.serial,
        "Model": card.model,
        "UUID": card.uuid,
        "VBIOS": (device.vbios if device else None) or history.vbios,
        "Node": f"{socket.gethostname()}, PCI address {card.pci_address}",
        "Driver": f"{hardware.driver.loaded_version or 'not loaded'}, kernel {os.uname().release}",
        "Collected": utc(time.time()),
        "State": f"out since {utc(outage.since)}: {outage.reason}" if outage else "in service",
        "Counters": _counters(device) if device and answers else "none, since the card does not answer",
    }
    events = [f"  {utc(one.at)}  {one.kind}: {one.text} (driver {one.driver or 'unknown'})" for one in history.events]
    return [
        *(f"{title + ':':<15}{value or 'unknown'}" for title, value in facts.items()),
        *("", "Its latest history:", *(events[-_LINES_IN_SUMMARY:] or ["  none"])),
        *("", "Its latest Xid lines:", *([f"  {line}" for line in xid_lines[-_LINES_IN_SUMMARY:]] or ["  none"])),
    ]


def without_secrets(text: str) -> str:
    return _SECRET.sub(lambda found: f"{found['name'] or ''}[removed]", text)


def _counters(device: Device) -> str:
    counters = {
        "uncorrectable errors in its life": device.ecc.uncorrected_lifetime,
        "corrected ones": device.ecc.corrected_lifetime,
        "rows remapped after an uncorrectable error": device.remapped_rows.uncorrectable,
        "pages retired after one": device.retired_pages.double_bit,
    }
    return ", ".join(f"{count} {what}" for what, count in counters.items() if count is not None) or "it keeps none"


def _xid_lines(card: Card) -> list[str]:
    """The journal also has those of earlier boots."""
    journal = run_system("journalctl", "--quiet", "--output=short-iso", "--grep=NVRM", "_TRANSPORT=kernel").stdout
    slot = (card.pci_address or "?").removesuffix(".0")
    for log in (journal, xid.read_log(time.monotonic() + _PROBE_SECONDS) or ""):
        if lines := [line for line in log.splitlines() if "NVRM" in line and slot in line.lower()]:
            return lines[-_MOST_LINES:]
    return []


def _makers_reports(card: Card, hardware: GpuReport) -> tuple[dict[str, str], list[str]]:
    """Also returns what is missing, and why."""
    if not kernel.module_is_loaded() or any(problem.code == "probe_timeout" for problem in hardware.problems):
        return {}, ["NVIDIA's tools were not run, since they would load the driver or hang in it."]
    smi = run_system("nvidia-smi", "-q", "-x", "-i", str(card.pci_address))
    reports = {"nvidia-smi.xml": smi.stdout + smi.stderr}
    program = shutil.which("nvidia-bug-report.sh", path=SYSTEM_PATH)
    if not program:
        return reports, ["There is no bug report, since nvidia-bug-report.sh is not installed."]
    with tempfile.TemporaryDirectory() as folder:
        outcome = run_system(
            program, "--safe-mode", "--output-file", f"{folder}/report.log", timeout=_BUG_REPORT_SECONDS
        )
        try:
            report = gzip.decompress(Path(folder, "report.log.gz").read_bytes())
        except (OSError, EOFError):
            return reports, [f"There is no bug report: nvidia-bug-report.sh {outcome.describe()}."]
    return {**reports, "nvidia-bug-report.log": report.decode(errors="replace")}, []


def _json(value: object) -> str:
    return json.dumps(value, default=dataclasses.asdict, indent=2) + "\n"


def _archive(folder: str, files: Mapping[str, str]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            content, entry = without_secrets(text).encode(errors="replace"), tarfile.TarInfo(f"{folder}/{name}")
            entry.size, entry.mtime = len(content), int(time.time())
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()
