"""Reads the role's variables as people type them, and decides which entry applies to which GPU."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._gpu.selector import ALL, INDEX, BadEntryError, Selector, read_key
from .._system.errors import Failure, Problem
from .model import CLOCKS, COMPUTE, DEFAULT, ECC, EXCLUSIVE, OFF, ON, POWER, PROHIBITED, TITLES, Card, megahertz, watts

UNMANAGED = "unmanaged"
_KEYS = "Use all, a model such as A100 or RTX 4090, a PCI address in quotes, or a GPU's UUID."
_NO, _YES = ("off", "false", "no", "disabled"), ("on", "true", "yes", "enabled")


@dataclass(frozen=True)
class Rule(Selector):
    """One entry of one variable. A power limit may still be a share, or the default."""

    setting: str
    wanted: str

    def matches(self, card: Card) -> bool:
        return self.fits(card.name, card.uuid, card.address)


def variable(setting: str) -> str:
    return f"gpu_settings_{setting}"


def broken_entries(variables: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
    """Each with its name, the complaint and the remedy."""
    for name, setting, key, value in _entries(variables):
        try:
            _rule(setting, key, value)
        except BadEntryError as bad:  # noqa: PERF203
            yield name, bad.args[0], bad.args[1]


def parse(variables: Mapping[str, Any]) -> list[Rule]:
    broken = list(broken_entries(variables))
    if broken:
        raise Failure(*(Problem("bad_variable", f"{name} {complaint}.", remedy) for name, complaint, remedy in broken))
    return [_rule(setting, key, value) for _name, setting, key, value in _entries(variables)]


def rule_for(card: Card, setting: str, rules: Sequence[Rule]) -> Rule | None:
    """None leaves that setting of the GPU alone."""
    matching = [rule for rule in rules if rule.setting == setting and rule.matches(card)]
    best = max(matching, key=lambda rule: rule.rank, default=None)
    for rival in matching:
        if best and rival.rank == best.rank and rival.wanted != best.wanted:
            message = f"In {variable(setting)}, {best.key!r} and {rival.key!r} differ, and both are for {card.title}."
            raise Failure(Problem("gpu_setting_ambiguous", message, "Keep one of them.", card.address))
    return best if best and best.wanted != UNMANAGED else None


def _entries(variables: Mapping[str, Any]) -> Iterator[tuple[str, str, object, object]]:
    """Each with its name, setting, key and value."""
    for setting in TITLES:
        name = variable(setting)
        given = variables.get(name)
        if isinstance(given, Mapping):
            yield from ((f"{name}[{key!r}]", setting, key, value) for key, value in given.items() if _is_set(value))
        elif _is_set(given):
            yield name, setting, ALL, given


def _is_set(value: object) -> bool:
    return value is not None and bool(str(value).strip())


def _rule(setting: str, key: object, value: object) -> Rule:
    kind, name = read_key(key, _KEYS)
    if kind == INDEX:
        raise BadEntryError("is for an index, which moves to another GPU when one fails", _KEYS)
    # YAML reads a bare off as false, which becomes text again here.
    spelt = ",".join(map(str, value)) if isinstance(value, (list, tuple)) else str(value)
    spelt = spelt.strip().lower()
    read, examples = _READERS[setting]
    wanted = UNMANAGED if spelt == UNMANAGED else read(spelt)
    if wanted is None:
        raise BadEntryError(f"cannot be {value!r}", f"Give {examples}, or a mapping of GPUs to such values.")
    return Rule(str(key), kind, name, setting, wanted)


def _power(spelt: str) -> str | None:
    if spelt in (DEFAULT, *_NO):
        return DEFAULT
    found = re.fullmatch(r"([0-9]{1,7}(?:\.[0-9]{1,3})?)\s*(%|w|watts?|)", spelt)
    if not found:
        return None
    return f"{float(found[1]):.10g}%" if found[2] == "%" else watts(round(float(found[1]) * 1000))


def _clocks(spelt: str) -> str | None:
    if spelt in (DEFAULT, *_NO):
        return OFF
    number = r"([0-9]{1,8})\s*(?:mhz)?"
    found = re.fullmatch(rf"{number}(?:\s*[-,\u2013]\s*{number})?", spelt)
    if not found:
        return None
    lowest, highest = int(found[1]), int(found[2] or found[1])
    if lowest > highest:
        raise BadEntryError("has the higher clock first", f"Write {highest}-{lowest}.")
    return megahertz(lowest, highest)


def _compute(spelt: str) -> str | None:
    if spelt == PROHIBITED:
        remedy = "To keep jobs off a GPU, name it in startd_gpu_exclude."
        raise BadEntryError("cannot be prohibited, since such a GPU counts as faulty", remedy)
    return {DEFAULT: DEFAULT, "exclusive": EXCLUSIVE, EXCLUSIVE: EXCLUSIVE}.get(re.sub(r"[ -]", "_", spelt))


def _ecc(spelt: str) -> str | None:
    if spelt in (*_YES, "1"):
        return ON
    return OFF if spelt in (*_NO, "0") else None


_READERS: dict[str, tuple[Callable[[str], str | None], str]] = {
    POWER: (_power, "watts such as 250W, a share of the GPU's default such as 80%, or default"),
    CLOCKS: (_clocks, "megahertz such as 1410 or 1200-1410, or off"),
    COMPUTE: (_compute, f"{DEFAULT} or {EXCLUSIVE}"),
    ECC: (_ecc, "on or off"),
}
