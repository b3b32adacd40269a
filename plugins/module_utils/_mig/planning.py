"""Decides what a declared layout asks of a node's GPUs, and refuses what they cannot hold. Touches nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from .._gpu.selector import INDEX
from .._system.errors import Failure, Problem
from . import placement
from .declaration import UNMANAGED, Rule, require_named_gpus, rule_for
from .model import Card, Setup
from .record import Record, find


@dataclass(frozen=True)
class Target:
    card: Card
    wanted: Setup
    # The slices are on record, and only a reboot can change the mode.
    awaits_reboot: bool = False

    @property
    def is_met(self) -> bool:
        return self.card.has(self.wanted)

    @property
    def needs_reboot(self) -> bool:
        return self.awaits_reboot or (self.card.mode_needs_reboot and self.card.setup.enabled != self.wanted.enabled)


@dataclass
class Plan:
    targets: list[Target] = field(default_factory=list)
    # What stays on record for GPUs that are no target.
    kept: list[Setup] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    @property
    def changes(self) -> list[Target]:
        return [target for target in self.targets if not target.is_met]

    def summary(self) -> dict[str, Any]:
        """`goal` goes into a step's id: it is the same on all nodes of a kind, and keeps its notation."""
        goals = Counter((target.wanted.describe(), target.wanted.name) for target in self.targets)
        parts = [f"{layout} on {count} {name}" for (layout, name), count in sorted(goals.items())]
        return {
            "goal": "; ".join(parts),
            "to_change": [target.wanted.pci_address for target in self.changes],
            "needs_reboot": any(target.needs_reboot for target in self.changes),
            "awaits_reboot": bool(self.changes) and all(target.awaits_reboot for target in self.changes),
        }


def plan(rules: Sequence[Rule], observed: Sequence[Card], record: Record, boot_id: str | None) -> Plan:
    """Raises Failure with all that is wrong with the declaration."""
    on_record = [find(record.gpus, card, observed) for card in observed]
    gone = [old for old in record.gpus if old not in on_record and not _replaced(old, observed)]
    cards = [*observed, *map(Card, gone)]
    result = Plan()
    refusals: list[Problem] = []
    rules = _trustworthy(rules, cards, result)
    require_named_gpus(rules, cards)

    for card, old in zip(cards, [*on_record, *gone]):
        rule = rule_for(card, rules)
        if rule and rule.layout is None:
            continue
        if not rule or not card.answers:
            result.kept += [old] if old else []
            result.problems += [_skipped(card)] if rule else []
            continue
        try:
            wanted = _wanted(card, rule, cards, result)
        except Failure as failure:
            refusals += failure.problems
            continue
        stuck = record.boot_id == boot_id and card.setup.pci_address in record.await_reboot
        recorded = (old.layout if old else {}) == wanted.layout
        result.targets.append(Target(card, wanted, stuck and recorded and card.pending == wanted.enabled))
    if refusals:
        raise Failure(*refusals)
    result.problems += _strays(rules, cards, result)
    return result


def rules_in_force(rules: Sequence[Rule], cards: Sequence[Card]) -> dict[str, Rule | None]:
    """By PCI address. Raises Failure if two entries of one rank differ for a GPU."""
    trusted = _trustworthy(rules, cards, Plan())
    return {card.setup.pci_address: rule_for(card, trusted) for card in cards}


def withdrawn(setups: Sequence[Setup]) -> list[Problem]:
    return [
        Problem(
            "mig_undeclared",
            f"{old.title} has no declared MIG layout any more. It keeps {old.describe()}, over reboots too.",
            f'Declare a layout or off. To stop restoring it at boot, declare "{old.pci_address}": {UNMANAGED}.',
            old.pci_address,
        )
        for old in setups
    ]


def _replaced(old: Setup, cards: Sequence[Card]) -> bool:
    return any(card.setup.pci_address == old.pci_address for card in cards)


def _trustworthy(rules: Sequence[Rule], cards: Sequence[Card], result: Plan) -> Sequence[Rule]:
    """A missing GPU shifts the indexes after it. Models and all go too, since an index may be their exception."""
    let_go = [rule for rule in rules if rule.layout is None and rule.names_one_gpu]
    silent = [card for card in cards if not card.answers and not any(rule.matches(card) for rule in let_go)]
    if not silent or all(rule.kind != INDEX for rule in rules):
        return rules
    message = f"{silent[0].setup.title} does not answer, so indexes may have shifted and MIG is left as it is."
    result.problems.append(Problem("mig_index_unsafe", message, "Mend that GPU, or name GPUs by their PCI addresses."))
    return [rule for rule in rules if rule.names_one_gpu and rule.kind != INDEX]


def _wanted(card: Card, rule: Rule, cards: Sequence[Card], result: Plan) -> Setup:
    wanted = card.setup.with_slices(placement.unplaced(rule.layout or {}))
    if wanted.layout == card.setup.layout:
        return card.setup.with_slices(card.setup.slices)
    if not wanted.enabled:
        return wanted
    if not card.capable:
        message = f"{wanted.title} does not support MIG, but {rule.key!r} gives it {wanted.describe()}."
        remedy = (
            "Name only GPUs that support it, or use the key `all`, which skips the others. "
            "A workstation card must first be switched to its compute mode."
        )
        raise Failure(Problem("mig_unsupported", message, remedy, wanted.pci_address))
    twins = (other.profiles for other in (card, *cards) if other.setup.name == wanted.name and other.profiles)
    profiles = next(twins, None)
    if profiles:
        return placement.place(wanted, profiles)
    placement.check_by_name(wanted, card)
    result.problems.append(
        Problem(
            "mig_unchecked",
            f"The profiles of {wanted.title} are not known yet, so {wanted.describe()} is checked only roughly.",
            "None needed: it is checked once MIG is on, before any slice of the node is destroyed.",
            wanted.pci_address,
        )
    )
    return wanted


def _skipped(card: Card) -> Problem:
    address = card.setup.pci_address
    return Problem(
        "mig_gpu_skipped",
        f"{card.setup.title} does not answer, so its MIG layout is neither checked nor applied.",
        f'The facts playbook says why. If it is gone for good, declare "{address}": {UNMANAGED} for one run.',
        address,
    )


def _strays(rules: Sequence[Rule], cards: Sequence[Card], result: Plan) -> list[Problem]:
    """Records without a declaration, and a declaration without a GPU, which a misspelt model would be."""
    if any(problem.code == "mig_index_unsafe" for problem in result.problems):
        return []
    skipped = {problem.device for problem in result.problems}
    problems = withdrawn([old for old in result.kept if old.pci_address not in skipped])
    models = sorted({card.setup.name for card in cards if card.capable})
    if rules and models and not any(rule.matches(card) for rule in rules for card in cards):
        message = f"No entry of the MIG layout fits this node's {', '.join(models)}."
        remedy = f"Use whole words of that name. If it is meant so, declare the model {UNMANAGED}."
        problems.append(Problem("mig_nothing_matched", message, remedy))
    return problems
