"""Reads a declared layout, and decides which of its entries applies to which GPU."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._gpu.selector import ALL, BadEntryError, Selector, read_key
from .._system.errors import Failure, Problem
from .model import PROFILE_NAME, Card, Layout

UNMANAGED = "unmanaged"
_MOST_SLICES = 8
_KEYS = "Use all, a model such as A100, an index, a PCI address in quotes, or a GPU's UUID."
_VALUES = f"Give counts by profile, such as {{1g.10gb: 7}}, or off, or {UNMANAGED}."


@dataclass(frozen=True)
class Rule(Selector):
    """One entry. A layout of None leaves its GPUs alone."""

    layout: Layout | None

    def matches(self, card: Card) -> bool:
        if self.kind == ALL:
            return card.capable or not card.answers
        return self.fits(card.setup.name, card.setup.uuid, card.setup.pci_address, card.index)


def broken_entries(name: str, declared: Mapping[Any, Any]) -> Iterator[tuple[str, str, str]]:
    """Each with its name, the complaint and the remedy."""
    for key, value in declared.items():
        try:
            _rule(key, value)
        except BadEntryError as bad:  # noqa: PERF203
            yield f"{name}[{key!r}]", bad.args[0], bad.args[1]


def parse(declared: Mapping[Any, Any]) -> list[Rule]:
    broken = list(broken_entries("layout", declared))
    if broken:
        raise Failure(*(Problem("bad_variable", f"{name} {complaint}.", remedy) for name, complaint, remedy in broken))
    return [_rule(key, value) for key, value in declared.items()]


def rule_for(card: Card, rules: Sequence[Rule]) -> Rule | None:
    matching = [rule for rule in rules if rule.matches(card)]
    best = max(matching, key=lambda rule: rule.rank, default=None)
    for rival in matching:
        if best and rival.rank == best.rank and rival.layout != best.layout:
            message = f"The MIG layouts of {best.key!r} and {rival.key!r} differ, and both are for {card.setup.title}."
            raise Failure(Problem("mig_gpu_ambiguous", message, "Keep one of them.", card.setup.pci_address))
    return best


def require_named_gpus(rules: Sequence[Rule], cards: Sequence[Card]) -> None:
    """A model may be absent, since one declaration serves a fleet. A single GPU must be there."""
    known = ", ".join(f"{card.index}: {card.setup.pci_address} {card.setup.uuid}" for card in cards if card.answers)
    remedy = f"Use one of this node's GPUs ({known}), and keep such entries in its host_vars."
    problems = []
    for rule in (rule for rule in rules if rule.names_one_gpu):
        count, layout = sum(map(rule.matches, cards)), f"The MIG layout of {rule.key!r}"
        if count > 1:
            problems.append(Problem("mig_gpu_ambiguous", f"{layout} fits several GPUs.", remedy))
        elif not count and rule.layout is not None:
            problems.append(Problem("mig_gpu_unknown", f"{layout} names no GPU of this node.", remedy))
    if problems:
        raise Failure(*problems)


def _rule(key: object, value: object) -> Rule:
    spelt = str(key).strip().lower()
    if PROFILE_NAME.fullmatch(spelt):
        raise BadEntryError("names a profile where GPUs belong", f"Write all: {{{spelt}: COUNT}}.")
    return Rule(str(key), *read_key(key, _KEYS), _layout(value))


def _layout(value: object) -> Layout | None:
    # YAML reads a bare off as false.
    if value is False or (isinstance(value, str) and value.lower() in ("off", "false")):
        return {}
    if value == UNMANAGED:
        return None
    if not isinstance(value, Mapping):
        raise BadEntryError(f"cannot be {value!r}", _VALUES)
    counts: dict[str, int] = {}
    for profile, count in value.items():
        name = str(profile).lower()
        if re.match(r"\dc\.", name):
            raise BadEntryError(f"has {profile}, a part of a slice", "Declare whole slices, such as 3g.40gb.")
        if not PROFILE_NAME.fullmatch(name):
            raise BadEntryError(f"has {profile!r}, which is no profile's name", _VALUES)
        if not re.fullmatch(r"[0-9]", str(count)) or int(count) > _MOST_SLICES:
            raise BadEntryError(f"has {count!r} of {profile}", f"Give a count from 0 to {_MOST_SLICES}.")
        counts[name] = counts.get(name, 0) + int(count)
    if not any(counts.values()):
        raise BadEntryError("has no slice, so no job could use the GPU", _VALUES)
    return {name: count for name, count in counts.items() if count}
