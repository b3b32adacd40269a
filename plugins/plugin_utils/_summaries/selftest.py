"""A host's self-test as a table of GPUs by runtime, with the cause of each failure."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._selftest.selftest_record import FAILED, SKIPPED
from ...module_utils._system.errors import Problem


def summarise_selftest(tested: Mapping[str, Any]) -> list[str]:
    if not tested["trials"]:
        return ["Passed over: this host has no NVIDIA GPU."]
    untested = {problem["device"]: problem["message"] for problem in tested["untested"]}
    rows: dict[str, list[str]] = {"GPU": list(tested["runtimes"])}
    for trial in tested["trials"]:
        word = trial["status"].upper() if trial["status"] == FAILED else trial["status"]
        earlier = trial["gpu"] in untested and trial["status"] != SKIPPED
        rows.setdefault(trial["gpu"], []).append(f"{word} earlier" if earlier else word)
    table = [[name, *cells] for name, cells in rows.items()]
    widths = [max(map(len, column)) for column in zip(*table)]
    causes = (str(Problem(**trial["problem"])) for trial in tested["trials"] if trial["status"] == FAILED)
    return [
        *("  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip() for row in table),
        *(f"Not tested now: {message}" for message in untested.values()),
        *dict.fromkeys(causes),
    ]
