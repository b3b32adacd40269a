"""What startd_info returns. Field names are the public keys, and None means unknown."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._condor.config import Setting
from .._condor.slots import Slot
from .._health.gpu_record import Card
from .._health.health_verdict import Verdict
from .._health.life import Life
from .._patching.step_record import Done
from .._selftest.selftest_record import SelftestRecord
from .._system.errors import Problem


@dataclass(frozen=True)
class GpuId:
    """An id as HTCondor spells it, and the GPU or MIG instance behind it, if this node has one."""

    id: str
    uuid: str | None


@dataclass
class DiscoveryReport:
    """`gpus` is None where discovery was not run, and `error` then says why."""

    source: str
    where: str | None = None
    command: list[str] = field(default_factory=list)
    gpus: list[GpuId] | None = None
    error: str | None = None
    said: str | None = None
    excluded: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Job:
    slot: str | None
    id: str | None
    owner: str | None
    started_at: int | None
    gpus: list[GpuId]


@dataclass(frozen=True)
class GuardReport:
    """What the discovery guard found when the startd started."""

    state: str
    problem: Problem | None = None


@dataclass(frozen=True)
class BrokenSlotReport:
    problem: Problem
    gpus: list[GpuId]


@dataclass
class AdReport:
    version: str | None = None
    started_at: int | None = None
    detected: list[GpuId] = field(default_factory=list)
    advertised: list[GpuId] = field(default_factory=list)
    offline: list[GpuId] = field(default_factory=list)
    jobs: list[Job] = field(default_factory=list)
    drain_reason: str | None = None
    guard: GuardReport | None = None
    in_collector: bool | None = None
    slots: list[Slot] = field(default_factory=list)
    broken_slots: list[BrokenSlotReport] = field(default_factory=list)


@dataclass(frozen=True)
class Cordon:
    reason: str | None
    since: int | None


@dataclass
class SiteReport:
    """What the configuration of a hand-built node gives. GPUs are named by UUID."""

    slots: list[Slot] | None = None
    cpus: int | None = None
    memory_mib: int | None = None
    # The healthy GPUs in no slot, and whether the slots would be the same if the startd never heard of them.
    left_out: list[str] = field(default_factory=list)
    same_without: bool = True


@dataclass
class StartdReport:
    installed: bool = False
    privileged: bool = True
    running: bool = False
    version: str | None = None
    capabilities: dict[str, bool] = field(default_factory=dict)
    settings: list[Setting] = field(default_factory=list)
    configured_offline: list[GpuId] = field(default_factory=list)
    discovery: DiscoveryReport | None = None
    ad: AdReport | None = None
    cordon: Cordon | None = None
    cards: list[Card] = field(default_factory=list)
    history: dict[str, Life] = field(default_factory=dict)
    health: Verdict | None = None
    selftest: SelftestRecord | None = None
    reboot_required: bool = False
    steps: dict[str, Done] = field(default_factory=dict)
    updated_at: int | None = None
    problems: list[Problem] = field(default_factory=list)
    site: SiteReport | None = None
