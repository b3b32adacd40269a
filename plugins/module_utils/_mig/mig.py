"""Brings a node's GPUs to a declared MIG layout, records it for the next boot, and keeps the way back."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._condor import installation
from .._condor.config import read_config
from .._condor.startd import running_startd
from .._condor.tools import run_tool
from .._gpu.model import GpuReport
from .._gpu.survey import survey
from .._maintenance.assessment import PROBE_SECONDS
from .._protocol.observation import MigRecord
from .._selftest.selftest import held_gpus
from .._system import paths
from .._system.boot import boot_id
from .._system.errors import Failure, Problem, RebootNeeded
from . import boot, change, declaration, mig_unit, planning, record
from .driver import Driver
from .model import Card
from .planning import Plan, Target
from .record import Previous, Record

# NVIDIA's monitors keep every GPU and slice open.
_MONITORS = ("dcgm-exporter", "nvidia-dcgm-exporter", "nvsm", "nvidia-dcgm", "dcgm")
_RESTORED = Problem("mig_restored", "Every GPU has its previous MIG layout again.", "None needed.")
_NO_PROGRAM = Problem(
    "mig_not_persistent",
    f"The slices will be gone after a reboot, because {paths.MIG_RESTORE} is not installed.",
    "Apply the mig role, or call gpufleet.htcondor.node_support.",
)


@dataclasses.dataclass(frozen=True)
class Request:
    layout: Mapping[Any, Any]
    timeout: float = PROBE_SECONDS
    # Without it, only what already is as declared gets recorded.
    repartition: bool = True
    # Somebody will verify the change, and then call confirm or undo.
    undoable: bool = False


def converge(request: Request, check_mode: bool) -> dict[str, Any]:
    """Outside check mode the caller holds the lock."""
    rules, driver = declaration.parse(request.layout), Driver(request.timeout)
    hardware, stored = survey(request.timeout), record.load()
    cards = driver.cards(hardware)
    plan = planning.plan(rules, cards, stored, boot_id())
    changes = [target for target in plan.changes if request.repartition and not target.awaits_reboot]
    diff = [_gpu_diff(target) for target in changes]
    problems = list(plan.problems)

    if changes and not check_mode:
        _refuse_busy(changes, hardware)
        done = {card.setup.pci_address: card for card in _change(driver, changes, stored, request.undoable)}
        cards = [done.get(card.setup.pci_address, card) for card in cards]
        stuck = tuple(address for address, card in done.items() if card.pending != card.setup.enabled)
        wanted = _record_after(plan, cards, stored, stuck)
        plan = planning.plan(rules, cards, wanted, boot_id())
        problems = [*plan.problems, *boot.refresh_cdi()]
    else:
        wanted = _record_after(plan, cards, stored, ())

    recorded = _is_in_effect(wanted, stored, cards)
    if not recorded and not check_mode:
        _put_in_effect(wanted, cards)
    if not changes and not recorded:
        diff.append(_record_diff(stored, wanted))
    problems += [change.awaits_reboot(target.wanted) for target in plan.changes if target.awaits_reboot]
    problems += [_NO_PROGRAM] if wanted.gpus and not check_mode and not paths.MIG_RESTORE.exists() else []
    return {
        "changed": bool(changes) or not recorded,
        "diff": diff,
        "gpus": [_report(card) for card in cards if card.capable],
        "plan": {**plan.summary(), "recorded": recorded or not check_mode},
        "problems": [dataclasses.asdict(problem) for problem in problems],
    }


def undo() -> bool:
    """Puts back the layout from before an unverified change. False if there was none."""
    previous = record.load_previous()
    if previous is None:
        return False
    _put_in_effect(previous.record, None)
    # A driver that does not answer has no slices, and its own repair restores those on record.
    if survey(PROBE_SECONDS).driver.version:
        with _monitors_paused():
            problems = change.put_back(Driver(PROBE_SECONDS), previous.gpus)
        boot.refresh_cdi()
        if problems:
            only_reboot = all(problem.code == change.REBOOT_NEEDED for problem in problems)
            raise (RebootNeeded if only_reboot else Failure)(*problems)
    record.save_previous(None)
    return True


def confirm() -> None:
    record.save_previous(None)


def observe() -> MigRecord:
    """Asks no driver, so that it costs a node without MIG nothing."""
    try:
        recorded = record.load().gpus
        problems = planning.withdrawn(recorded)
    except Failure as failure:
        recorded, problems = (), list(failure.problems)
    return MigRecord(
        recorded=[setup.pci_address for setup in recorded],
        recorded_layouts={setup.pci_address: dict(setup.layout) for setup in recorded},
        if_undeclared=problems,
    )


def _change(driver: Driver, changes: Sequence[Target], stored: Record, undoable: bool) -> list[Card]:
    before, earlier = [target.card.setup for target in changes], record.load_previous()
    # An earlier change that was never verified is no state to go back to.
    oldest = {setup.pci_address: setup for setup in (*before, *(earlier.gpus if earlier else ()))}
    if undoable:
        record.save_previous(Previous(tuple(oldest.values()), earlier.record if earlier else stored))
    with _monitors_paused():
        try:
            after = change.carry_out(driver, [(target.card, target.wanted) for target in changes])
            _refuse_another_reboot(changes, after, stored)
        except Failure as failure:
            problems = change.put_back(driver, before)
            if not problems:
                record.save_previous(earlier)
            raise Failure(*failure.problems, *(problems or [_RESTORED]), *boot.refresh_cdi()) from failure
    if not undoable:
        confirm()
    return after


def _refuse_busy(changes: Sequence[Target], hardware: GpuReport) -> None:
    """The driver knows nothing of a job that is between two CUDA programs."""
    held = held_gpus(running_startd(read_config()), hardware) if installation.is_complete() else set()
    taken = {gpu.pci_address for gpu in hardware.devices if held & {gpu.uuid, *(one.uuid for one in gpu.mig.instances)}}
    problems = [
        boot.busy(card, f"process {card.processes[0]}" if card.processes else "an HTCondor job")
        for card in (target.card for target in changes)
        if card.processes or card.setup.pci_address in taken
    ]
    if problems:
        raise Failure(*problems)


def _refuse_another_reboot(changes: Sequence[Target], after: Sequence[Card], stored: Record) -> None:
    for target, card in zip(changes, after):
        address = target.wanted.pci_address
        if not card.has(target.wanted) and address in stored.await_reboot and stored.boot_id != boot_id():
            message = f"The MIG mode of {card.setup.title} has changed neither by a reset nor by a reboot."
            remedy = "Power-cycle the node, or stop and start a virtual machine. Check that nothing else sets the mode."
            raise Failure(Problem("mig_failed", message, remedy, address))


@contextlib.contextmanager
def _monitors_paused() -> Iterator[None]:
    running = [name for name in _MONITORS if run_tool("systemctl", "is-active", "--quiet", name).ok]
    try:
        if running:
            run_tool("systemctl", "stop", *running, timeout=120)
        yield
    finally:
        if running:
            run_tool("systemctl", "start", "--no-block", *running)


def _record_after(plan: Plan, cards: Sequence[Card], stored: Record, stuck: tuple[str, ...]) -> Record:
    """A change that only waits is not stored. One that a reboot will finish has to be."""
    now = {card.setup.pci_address: card for card in cards}
    waiting = sorted({*stuck, *(target.wanted.pci_address for target in plan.changes if target.awaits_reboot)})
    gpus = list(plan.kept)
    for target in plan.targets:
        card, old = now[target.wanted.pci_address], record.find(stored.gpus, target.card, cards)
        setup = card.setup if card.has(target.wanted) else target.wanted if card.setup.pci_address in waiting else old
        gpus += [setup] if setup and setup.slices else []
    return Record(tuple(sorted(gpus, key=lambda gpu: gpu.pci_address)), tuple(waiting), boot_id() if waiting else None)


def _is_in_effect(wanted: Record, stored: Record, cards: Sequence[Card]) -> bool:
    if not wanted.gpus:
        return wanted == stored and mig_unit.is_absent()
    return wanted == stored and mig_unit.is_installed() and not _may_start(wanted, cards)


def _put_in_effect(wanted: Record, cards: Sequence[Card] | None) -> None:
    record.save(wanted)
    if not wanted.gpus:
        mig_unit.remove()
        return
    mig_unit.install()
    if cards is not None and _may_start(wanted, cards):
        mig_unit.start()


def _may_start(wanted: Record, cards: Sequence[Card]) -> bool:
    """Only where starting the unit would change no GPU: a job may be running on it."""
    return not boot.lacking(wanted, cards) and mig_unit.needs_start()


def _gpu_diff(target: Target) -> dict[str, str]:
    card, title = target.card, target.wanted.title
    pending = "" if card.pending == card.setup.enabled else f", {'on' if card.pending else 'off'} after a reset"
    before, after = f"MIG: {card.setup.describe()}{pending}\n", f"MIG: {target.wanted.describe()}\n"
    return {"before_header": title, "after_header": title, "before": before, "after": after}


def _record_diff(stored: Record, wanted: Record) -> dict[str, str]:
    before, after = ("".join(f"{gpu.title}: {gpu.describe()}\n" for gpu in one.gpus) for one in (stored, wanted))
    title = "restored at boot"
    return {"before_header": title, "after_header": title, "before": before * mig_unit.is_installed(), "after": after}


def _report(card: Card) -> dict[str, Any]:
    return {
        **{key: getattr(card.setup, key) for key in ("pci_address", "uuid", "name", "enabled", "layout")},
        "change_pending": card.pending != card.setup.enabled,
        "profiles": {profile.name: profile.limit for profile in card.profiles} or None,
    }
