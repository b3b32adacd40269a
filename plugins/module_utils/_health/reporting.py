"""What each health check tells the world beside its verdict: the node's GPUs, the jobs' idle time, and the metrics."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from .._condor import attributes, bulletins
from .._condor.config import Config, read_config
from .._condor.gpu_ids import offline_ids, resolve_all
from .._condor.startd import try_query_startd
from .._gpu.model import GpuReport
from .._maintenance import state
from .._policy_trial.snapshot import take_snapshot
from .._protocol.pool import UNKNOWN_MODEL
from .._selftest import selftest_record
from .._system import disk
from .._system.errors import Failure
from .._system.files import write_atomically
from . import care_settings, gpu_record, idle_time, metrics
from .care_settings import CareSettings
from .gpu_record import Card
from .health_verdict import Verdict


def report(verdict: Verdict, hardware: GpuReport | None, period: int) -> list[str]:
    """Returns what has gone wrong, for the journal. That never closes the node."""
    try:
        with disk.as_failure():
            _report(verdict, hardware, period)
    except Failure as failure:
        return [f"The metrics, or what `status` shows of this node, may be out of date. {failure}"]
    return []


def _report(verdict: Verdict, hardware: GpuReport | None, period: int) -> None:
    settings, cards, idle, config = CareSettings(), [], {}, None
    try:
        settings, cards = care_settings.load(), gpu_record.load()
        models = _models(cards, settings.excluded)
        bulletins.post(attributes.GPUS, list(models))
        bulletins.post(attributes.GPU_MODELS, list(models.values()))
        if settings.counts_idle_time:
            config = _readable_config()
            snapshot = take_snapshot(config) if config else None
            idle = idle_time.count(snapshot.slots if snapshot else (), period)
    finally:
        # An old count must hold no job.
        # `Counting` tells `status` that a job with no count is of unknown usage.
        bulletins.post(attributes.IDLE_SECONDS, {**idle, "Counting": True} if settings.counts_idle_time else {})
    if settings.metrics_dir:
        unwanted = resolve_all(offline_ids(config), hardware) if config and hardware else set()
        sample = metrics.Sample(
            verdict=verdict,
            state=state.load(),
            cards=cards,
            hardware=hardware,
            startd=try_query_startd(config) if config else None,
            tests=selftest_record.still_valid(hardware) if hardware else [],
            excluded={*settings.excluded, *(unwanted - set(gpu_record.offline_ids(cards)))},
            idle=idle,
        )
        write_atomically(metrics.file_in(settings.metrics_dir), metrics.text_of(sample).encode(errors="replace"))


def _readable_config() -> Config | None:
    """A site's half-edited file must not silence the alerts."""
    try:
        return read_config()
    except Failure:
        return None


def _models(cards: Sequence[Card], excluded: Collection[str]) -> dict[str, str]:
    """By the id of each GPU or MIG slice that the node should offer."""
    return {
        gpu_id: f"{card.model or UNKNOWN_MODEL}{' MIG' if card.instances else ''}"
        for card in cards
        for gpu_id in card.instances or [str(card.uuid or card.pci_address)]
        if not {gpu_id, card.uuid, card.pci_address}.intersection(excluded)
    }
