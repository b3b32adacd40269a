"""What each card that is out still needs, as the controller plans from it."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._burn_in import unit
from .._condor import installation
from .._condor.config import read_config
from .._driver import kernels, reloading, setup
from .._gpu.model import GpuReport
from .._gpu.survey import survey
from .._health import care_settings, health_rules, proving
from .._health.care_settings import CareSettings
from .._health.gpu_record import Card
from .._health.roster import Roster
from .._system import boot
from .._system.errors import Problem
from . import common_cause, repair_rules
from .repair_rules import RESET

# Beside the steps of a repair. REVIEW follows a reboot that has happened since the fault.
PROVE, BURNING_IN, REVIEW = "prove", "burning in", "review"
PROBE_SECONDS = 60


@dataclass(frozen=True)
class Need:
    uuid: str
    pci_address: str | None
    step: str
    # A job is on the card.
    held: bool = False
    # A reset leaves the other cards alone.
    alone: bool = False
    # Why it is not to be repaired now.
    objection: Problem | None = None


@dataclass(frozen=True)
class Seen:
    settings: CareSettings = field(default_factory=CareSettings)
    needs: list[Need] = field(default_factory=list)
    reboot_danger: Problem | None = None
    has_metrics_dir: bool = False


_NO_COLLECTOR = Problem(
    "repair_withheld",
    "The collector cannot be asked whether many GPUs have failed in the same way, so none is repaired.",
    f"Run again when it answers, or set `gpufleet_accept: [{common_cause.MANY_FAILED}]`.",
)


def close_look() -> GpuReport:
    return survey(PROBE_SECONDS, ("nvlink", "xid"))


def observe(hardware: GpuReport, repair: bool, ask_pool: bool) -> Seen:
    settings, roster = care_settings.load(), Roster(hardware)
    repairable = repair and any(roster.life(card).step for card in roster.named())
    if not installation.is_complete() or not (
        repairable or any(proving.awaits_proof(roster, card) for card in roster.named())
    ):
        return Seen(settings)
    roster = Roster(close_look())
    held = proving.held_gpus(roster.hardware)
    ads = common_cause.ask_pool(read_config()) if repairable and ask_pool else []
    needs = []
    for card in roster.named():
        step, outage = step_for(roster, card), card.outage()
        if step in (PROVE, BURNING_IN) or (step and repair):
            is_repair = outage is not None and step in repair_rules.STEPS
            objection = None
            if outage and is_repair:
                objection = _NO_COLLECTOR if ads is None else common_cause.problem(str(outage.code), outage.since, ads)
            needs.append(
                Need(
                    str(card.uuid),
                    card.pci_address,
                    str(step),
                    bool(held & set(card.ids)),
                    resets_alone(roster, card),
                    objection,
                )
            )
    return Seen(settings, needs, kernels.reboot_danger() if repairable else None)


def step_for(roster: Roster, card: Card) -> str | None:
    if proving.awaits_proof(roster, card):
        return BURNING_IN if unit.is_running(str(card.uuid)) else PROVE
    history = roster.life(card)
    if history.step and boot.booted_at() > history.step_since:
        return REVIEW
    # The card may have got worse since it was taken out.
    fault = health_rules.card_fault(card, roster.hardware, roster.now)
    now = repair_rules.first_step(fault.code, card, roster.hardware, roster.now) if fault else None
    return history.step and repair_rules.dearer(history.step, now)


def resets_alone(roster: Roster, card: Card) -> bool:
    device = card.device_in(roster.hardware)
    if not device or step_for(roster, card) != RESET:
        return False
    return repair_rules.spares_neighbours(device, roster.hardware, reloading.is_active(setup.FABRIC_MANAGER))
