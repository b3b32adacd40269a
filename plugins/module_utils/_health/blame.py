"""Tells a driver that fails every card from cards that have failed."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import replace

from .._gpu.model import GpuReport
from .._selftest.selftest_record import FAILED, SelftestResult
from .._selftest.verdict import BARE
from .._system.errors import Failure
from . import gpu_record, life


def on_driver(results: Sequence[SelftestResult], hardware: GpuReport) -> list[SelftestResult]:
    """The same results. If all fail that last passed under another driver, their problems say so."""
    bare, now = [result for result in results if result.runtime == BARE], hardware.driver.version
    before = _passed_under({result.gpu for result in bare}, hardware)
    if not bare or any(result.status != FAILED for result in bare) or not before or now in before:
        return list(results)
    versions = " or ".join(sorted(before))
    cause = f"Every GPU that was tested fails with driver {now}, and passed with {versions}."
    remedy = f"The driver is at fault, and not the cards. Stay on {versions}, or declare another than {now}."
    return [
        replace(result, problem=replace(result.problem, message=f"{result.problem.message} {cause}", remedy=remedy))
        if result.status == FAILED and result.problem
        else result
        for result in results
    ]


def _passed_under(gpus: set[str], hardware: GpuReport) -> set[str]:
    with contextlib.suppress(Failure):
        lives, cards = life.load(), gpu_record.remember(gpu_record.load(), hardware, 0)
        known = (life.of_card(lives, card) for card in cards if gpus & set(card.ids))
        passes = (one.last(life.PASSED) for one in known if one)
        return {event.driver for event in passes if event and event.driver}
    return set()
