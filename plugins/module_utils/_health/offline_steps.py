"""What gpu_offline and gpu_online do."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .._burn_in import unit
from .._condor import installation
from .._condor.config import Config, read_config
from .._condor.exclusion import excluded_uuids
from .._condor.gpu_ids import OFFLINE_KNOB, abbreviates, offline_ids, resolve, resolve_all
from .._condor.inventory_source import find_source
from .._condor.startd import Startd, running_startd
from .._gpu.model import GpuReport
from .._gpu.survey import survey
from .._maintenance import config_files, preflight, state
from .._maintenance.assessment import PROBE_SECONDS
from .._maintenance.staging import site_config
from .._protocol.status import Claim
from .._system import paths
from .._system.errors import Failure, Problem
from .._system.files import read_text
from . import care_settings, gpu_record, health_rules, offline, proving
from .gpu_names import Gpu, find_gpu
from .gpu_record import ADMINISTRATOR, Card, Outage
from .roster import Roster

NO_REASON = "no reason given"
_LONGEST_REASON = 500


@dataclass(frozen=True)
class _Node:
    """The node before the change, and the GPU that was named."""

    now: int
    hardware: GpuReport
    config: Config
    startd: Startd | None
    cards: list[Card]
    gpu: Gpu

    @property
    def ids(self) -> set[str]:
        return {self.gpu.instance} if self.gpu.instance else set(self.gpu.card.ids)

    def ours_among(self, spellings: Collection[str]) -> list[str]:
        """Those of HTCondor's ids that mean the GPU or one of its slices, also if it has vanished."""
        properties = self.startd.properties if self.startd else None
        return [
            spelling
            for spelling in spellings
            if resolve(spelling, self.hardware, properties) in self.ids
            or any(abbreviates(spelling, uuid) for uuid in self.ids)
        ]

    def cards_with(self, changed: Card | None) -> list[Card]:
        return [kept for card in self.cards for kept in [changed if card is self.gpu.card else card] if kept]


def take_offline(name: str, reason: str | None, check_mode: bool) -> dict[str, Any]:
    reason = _checked_reason(reason)
    with state.locked_unless(check_mode):
        node = _look(name)
        card, instance = node.gpu
        earlier = card.outage(instance)
        # A site's own inventory may use short ids. An index would come to mean another GPU.
        in_slots = node.ours_among(node.startd.assigned_gpus if node.startd else [])
        spellings = [found for found in in_slots if any(abbreviates(found, uuid) for uuid in node.ids)]
        if set(in_slots) - set(spellings):
            raise offline.ineffective(f"The startd knows {node.gpu.label} by an index, which shifts as GPUs fail.")
        outage = Outage(
            by=ADMINISTRATOR,
            reason=reason or (earlier.reason if earlier else NO_REASON),
            since=earlier.since if earlier else node.now,
            instance=instance,
            ids=spellings,
        )
        card = card.with_outage(outage)
        result, startd = _apply(node, node.cards_with(card), check_mode)
        if not check_mode and not instance:
            unit.stop(str(card.uuid))
        if not check_mode and startd and node.ours_among(startd.advertised_gpus):
            raise offline.ineffective(f"The startd still offers {node.gpu.label}.")
    jobs = [claim for claim in (startd.claims if startd else []) if node.ours_among(claim.gpus)]
    summary = [gpu_record.describe(card, outage).message, *(f"Still on it, undisturbed: {job}." for job in jobs)]
    return result | _report(node, summary, problems=offline.slot_problems(node.config), jobs=jobs)


def bring_online(name: str, check_mode: bool, burn_in: int | None = None) -> dict[str, Any]:
    with state.locked_unless(check_mode):
        node = _look(name)
        card, instance = node.gpu
        in_slots = node.ours_among(node.startd.assigned_gpus if node.startd else [])
        device = card.device_in(node.hardware)
        if device is None and not in_slots and not health_rules.driver_fault(node.hardware):
            result, _startd = _apply(node, node.cards_with(None), check_mode)
            return result | _report(node, [f"{card.label} has left this node, and is forgotten."])
        site = site_config()
        _require_fit(node, site)
        if instance:
            card = card.without_outage(instance)
        elif card.outage() and card.uuid and not check_mode:
            card = _proven(node, burn_in)
        elif card.outages:
            card = replace(card, outages=[], cleared_at=node.now)
        result, startd = _apply(node, node.cards_with(card), check_mode)
    if card.outage():
        waits = f"{node.gpu.label} is being tested, and returns by itself if it passes."
        return result | _report(node, [waits], owed=["pass its tests"])

    # The startd drops for good a GPU that is offline, or faulty, when it starts.
    held = resolve_all(startd.assigned_gpus + offline_ids(site), node.hardware, startd.properties) if startd else set()
    held |= excluded_uuids(node.hardware, find_source(read_config(), str(paths.GUARD)).excluded)
    lacking = sorted(node.ids.intersection(device.usable_ids() if device else ()) - held)
    if not lacking:
        return result | _report(node, [f"{node.gpu.label} is in service."])
    owed = f"{'restart' if startd else 'start'} the startd, which has no slot with {', '.join(lacking)}"
    summary = [
        f"{node.gpu.label} is no longer offline, but takes no jobs yet.",
        f"Still owed: {owed}. The site playbook does that when the node's jobs have ended.",
    ]
    return result | _report(node, summary, owed=[owed])


def _proven(node: _Node, burn_in: int | None) -> Card:
    """The card as it is to be: in service, or out until its burn-in ends. Raises Failure if it fails the self-test."""
    roster, card, stored = Roster(node.hardware, node.cards), node.gpu.card, care_settings.load()
    settings, outage = stored if burn_in is None else replace(stored, burn_in=burn_in), card.outage()
    has_failed = not roster.life(card).proven or (outage is not None and outage.by != ADMINISTRATOR)
    if not has_failed and not proving.held_gpus(node.hardware).isdisjoint(card.ids):
        # Nothing was ever found wrong with it, and its job is not disturbed for a test.
        return replace(card, outages=[], cleared_at=node.now)
    if not unit.is_running(str(card.uuid)) and proving.held_gpus(node.hardware).isdisjoint(card.ids):
        problem = proving.run_self_test(
            roster, card, settings, must_run=bool(outage and outage.by == gpu_record.SELF_TEST)
        )
        if problem:
            roster.put_in_effect()
            message = f"{node.gpu.label} fails the self-test, and stays out. {problem.message}"
            raise Failure(Problem("gpu_still_faulty", message, problem.remedy))
        if not settings.burn_in:
            roster.update(card, proven=True)
            roster.save()
            return replace(card, outages=[], cleared_at=node.now)
    whole = [one for one in card.outages if not one.instance]
    roster.await_proof(replace(card, outages=whole, cleared_at=node.now), "It serves once it has passed its tests.")
    proving.advance(roster, settings)
    roster.save()
    return roster.card(card.uuid)


def _checked_reason(reason: str | None) -> str:
    line = (reason or "").strip()
    if len(line) > _LONGEST_REASON or not line.isprintable() or line.endswith("\\"):
        message = f"The reason must be one line of at most {_LONGEST_REASON} characters, and not end in a backslash."
        raise Failure(Problem("bad_variable", message, "Correct gpufleet_reason."))
    return line


def _look(name: str) -> _Node:
    if not installation.is_complete():
        raise Failure(Problem("htcondor_missing", "HTCondor is not installed.", "Run the site playbook first."))
    now, hardware = int(time.time()), survey(PROBE_SECONDS)
    cards = gpu_record.remember(gpu_record.load(), hardware, now)
    gpu, config = find_gpu(name, cards, hardware), read_config()
    return _Node(now, hardware, config, running_startd(config), cards, gpu)


def _require_fit(node: _Node, site: Config) -> None:
    card, instance = node.gpu
    whole = card.outage()
    if instance and whole:
        problem = gpu_record.describe(card, whole)
        raise Failure(
            Problem("gpu_parent_offline", f"The slice's whole card is out. {problem.message}", problem.remedy)
        )
    setting = site.get(OFFLINE_KNOB)
    if setting and (instance or card.uuid) in resolve_all(offline_ids(site), node.hardware):
        raise Failure(
            Problem(
                "offline_by_site",
                f"{setting.where} keeps {node.gpu.label} offline, and the collection never edits your files.",
                f"Take it out of {OFFLINE_KNOB} there, then run the site playbook and gpu_online.",
            )
        )
    fault = health_rules.driver_fault(node.hardware) or health_rules.card_fault(card, node.hardware, node.now)
    if fault:
        message = f"{node.gpu.label} is not fit for jobs. {fault.message}"
        raise Failure(Problem("gpu_still_faulty", message, f"{fault.remedy} Then run gpu_online again."))


def _apply(node: _Node, cards: Sequence[Card], check_mode: bool) -> tuple[dict[str, Any], Startd | None]:
    files = offline.files_for(cards)
    diff = [
        {"before_header": str(path), "after_header": str(path), "before": read_text(path) or "", "after": text or ""}
        for path, text in (config_files.pending_changes(files) if files else {}).items()
    ]
    unloaded = node.startd is not None and not offline.is_loaded(cards, node.startd)
    result = {"changed": bool(diff) or unloaded or cards != node.cards, "diff": diff}
    if not result["changed"]:
        return result, node.startd
    preflight.require_safe_reconfig(files)
    if check_mode:
        return result, node.startd
    Roster(node.hardware, cards).save()
    config_files.install(files)
    return result, offline.put_in_effect(cards)


def _report(
    node: _Node,
    summary: list[str],
    *,
    owed: Sequence[str] = (),
    jobs: Sequence[Claim] = (),
    problems: Sequence[Problem] = (),
) -> dict[str, Any]:
    card = node.gpu.card
    return {
        "gpu": {"uuid": node.gpu.instance or card.uuid, "pci_address": card.pci_address, "serial": card.serial},
        "owed": list(owed),
        "jobs": [dataclasses.asdict(job) for job in jobs],
        "problems": [dataclasses.asdict(problem) for problem in problems],
        "summary": summary + [f"Warning: {problem}" for problem in problems],
    }
