"""The last self-test's result, as stored on the node."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from .._condor.gpu_ids import known_uuids
from .._gpu.model import GpuReport
from .._system import paths
from .._system.errors import Failure, Problem
from .._system.process import excerpt

VERSION = 1
PASSED = "passed"
FAILED = "failed"
SKIPPED = "skipped"

_MAX_BYTES = 1 << 20
T = TypeVar("T")


@dataclass(frozen=True)
class SelftestResult:
    """One GPU or MIG instance in one runtime."""

    gpu: str
    runtime: str
    status: str
    at: int
    problem: Problem | None = None


@dataclass(frozen=True)
class SelftestRecord:
    at: int
    driver_version: str | None
    results: list[SelftestResult]


def load(path: Path = paths.SELFTEST) -> SelftestRecord | None:
    """None where no self-test has run. Raises Failure for a record that cannot be read."""
    try:
        with path.open("rb") as file:
            return parse(file.read(_MAX_BYTES).decode(errors="replace"))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise _unreadable(str(error)) from error


def still_valid(hardware: GpuReport) -> list[SelftestResult]:
    """The stored results that still say something: under this driver, and of GPUs that are still there."""
    try:
        record = load()
    except Failure:
        return []  # the next test replaces it
    if record is None or record.driver_version != hardware.driver.version:
        return []
    return [result for result in record.results if result.gpu in known_uuids(hardware)]


def parse(text: str) -> SelftestRecord:
    try:
        stored = json.loads(text)
        if stored["version"] != VERSION:
            raise _unreadable(f"it has format version {stored['version']}, and this release reads version {VERSION}")
        results = [_result(entry) for entry in _of(list, stored["results"])]
        return SelftestRecord(_epoch(stored["at"]), _optional_text(stored["driver_version"]), results)
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise _unreadable(repr(error)) from error


def _result(entry: Any) -> SelftestResult:
    if entry["status"] not in (PASSED, FAILED, SKIPPED):
        raise ValueError(f"unknown status {entry['status']}")
    stored, problem = entry["problem"], None
    if stored is not None:
        code, message, remedy = (_of(str, stored[key]) for key in ("code", "message", "remedy"))
        problem = Problem(code, message, remedy, _optional_text(stored.get("device")))
    gpu, runtime = _of(str, entry["gpu"]), _of(str, entry["runtime"])
    return SelftestResult(gpu, runtime, entry["status"], _epoch(entry["at"]), problem)


def _of(kind: type[T], value: object) -> T:
    if not isinstance(value, kind):
        raise TypeError(f"{type(value).__name__} instead of {kind.__name__}")
    return value


def _optional_text(value: object) -> str | None:
    return None if value is None else _of(str, value)


def _epoch(value: object) -> int:
    return int(value) if isinstance(value, float) else _of(int, value)


def _unreadable(why: str) -> Failure:
    return Failure(
        Problem(
            "selftest_unreadable",
            f"{paths.SELFTEST} cannot be read: {excerpt(why)}.",
            "Run as root. If the file is damaged, delete it; the next self-test writes a new one.",
        )
    )
