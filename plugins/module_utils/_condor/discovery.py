"""Runs an inventory program, normally condor_gpu_discovery, and reads its answer."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .._system.process import Outcome, excerpt
from .classad import Ad, parse_ad, split_list
from .tools import run_tool

DETECTED = "DetectedGPUs"
PROGRAM = "condor_gpu_discovery"
REPORTED_ERROR = "condor_gpu_discovery_error"

# With -config, and in old releases, the list has no quotes.
_UNQUOTED_LIST = re.compile(rf"^[ \t]*{DETECTED}[ \t]*=[ \t]*([A-Za-z][\w/, -]*?)\r?$", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True)
class Discovery:
    """`ids` keeps the repeats of shared GPUs. `error` completes the sentence "Discovery ..."."""

    ids: list[str] = field(default_factory=list)
    ad: Ad = field(default_factory=lambda: Ad({}))
    error: str | None = None
    said: str = ""


class Sharing(NamedTuple):
    jobs: int
    divides_memory: bool


def sharing(arguments: Sequence[str]) -> Sharing:
    """What -repeat and -divide ask for. The last flag wins, and keeps an earlier one's number if it has none."""
    asked = re.findall(r"(?<!\S)--?(divide|repeat)(?: (\d{1,4}))?(?!\S)", " ".join(arguments))
    numbers = [int(number) for _flag, number in asked if number]
    return Sharing(max(numbers[-1], 1) if numbers else 2, asked[-1][0] == "divide") if asked else Sharing(1, False)


def run_discovery(command: Sequence[str], timeout: float) -> Discovery:
    """Runs it as the startd does: as the condor user, with no login environment."""
    return read_discovery(run_tool(*command, timeout=timeout, as_daemon=True))


def read_discovery(outcome: Outcome) -> Discovery:
    if outcome.status is None or outcome.crashed:
        return Discovery(error=outcome.describe())
    ad, unread = parse_ad(_UNQUOTED_LIST.sub(rf'{DETECTED}="\1"', outcome.stdout))
    said = excerpt(" ".join([outcome.stderr, *unread[:10], ad.text(REPORTED_ERROR) or ""]))
    if ad.text(DETECTED) or ad.integer(DETECTED) == 0:
        return Discovery(split_list(ad.text(DETECTED)), ad, said=said)
    if ad.integer(DETECTED):
        return Discovery(ad=ad, error=f"printed the number {ad[DETECTED]} instead of GPU ids", said=said)
    status = "" if outcome.ok else f"exited with status {outcome.status} and "
    return Discovery(ad=ad, error=f"{status}printed no list of GPUs", said=said)
