"""What the startd_gpu role needs to know of the health check, and of the GPUs that are out of service."""

from __future__ import annotations

import time

from .._condor.config import Config
from .._condor.guard import all_faults_known
from .._gpu.model import GpuReport
from .._maintenance import state
from .._protocol.observation import Health
from . import gpu_record, health_timer, health_verdict, offline


def observe(site: Config | None, hardware: GpuReport) -> Health:
    now, timer = time.time(), health_timer.observe()
    cards = gpu_record.remember(gpu_record.load(), hardware, int(now))
    problems = [gpu_record.describe(card, outage) for card in cards for outage in card.outages]
    if problems and site:
        problems += offline.slot_problems(site)
    verdict = health_verdict.current(now)
    # A timer that was just started has no verdict yet, and the check waits while maintenance is at work.
    if timer.period and verdict.checked_at and not state.load().closure:
        problems += filter(None, [verdict.closure])
    return Health(
        timer=timer,
        all_faults_known=all_faults_known(hardware, offline.offline_addresses(cards)),
        problems=problems,
    )
