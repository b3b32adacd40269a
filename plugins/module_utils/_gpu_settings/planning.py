"""Works out what each GPU is to have. Pure, so the controller's plan and the node's work cannot disagree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from .._system.errors import Failure, Problem
from . import model
from .declaration import UNMANAGED, Rule, rule_for, variable
from .model import CLOCKS, COMPUTE, DEFAULT, ECC, OFF, POWER, TITLES, UNKNOWN, Card, Entry, Record, Seen, Values

# What a GPU that lacks the setting has anyway.
_WITHOUT_SUPPORT = {POWER: DEFAULT, CLOCKS: OFF, COMPUTE: DEFAULT, ECC: OFF}


@dataclass(frozen=True)
class Target:
    card: Card
    wanted: Values
    # Of the wanted settings, and of those that are no longer declared.
    original: Values

    @property
    def goal(self) -> Values:
        return model.with_persistence(self.card, {**self.original, **self.wanted})

    @property
    def changes(self) -> Values:
        return model.differing(self.card, self.goal)

    @property
    def needs_reboot(self) -> bool:
        return ECC in self.goal and self.goal[ECC] != self.card.ecc_in_effect


@dataclass(frozen=True)
class Plan:
    targets: list[Target]
    # What the node must remember, as its GPUs are now.
    record: Record
    warnings: list[Problem]

    @property
    def disturbs(self) -> bool:
        """A power limit only slows a job, and an ECC mode does nothing until the next boot."""
        return any(target.changes.keys() & {CLOCKS, COMPUTE} for target in self.targets)


def plan(rules: Sequence[Rule], seen: Seen) -> Plan:
    """Raises Failure with everything that the GPUs cannot have."""
    targets: list[Target] = []
    problems: list[Problem] = []
    for card in seen.cards:
        wanted = {}
        for setting in TITLES:
            try:
                wanted.update(_wanted(card, rule_for(card, setting, rules)))
            except Failure as failure:  # noqa: PERF203
                problems += failure.problems
        targets.append(Target(card, wanted, _originals(card, wanted, seen.record.get(card.uuid))))
    if problems:
        raise Failure(*problems)
    record = {one.card.uuid: Entry(one.card.address, one.wanted, one.original) for one in targets if one.original}
    return Plan(targets, {**_of_absent_gpus(rules, seen), **record}, _warnings(rules, seen))


def restorable(setting: str, value: str) -> str:
    """A lock that someone else has set cannot be read, so it cannot be put back."""
    return OFF if setting == CLOCKS and value == UNKNOWN else value


def _originals(card: Card, wanted: Values, entry: Entry | None) -> Values:
    known = entry.original if entry else {}
    owed = {*wanted, *model.differing(card, known)}
    if ECC in known and card.supports(ECC) and known[ECC] != card.ecc_in_effect:
        owed.add(ECC)
    return {name: known.get(name, restorable(name, card.values[name])) for name in TITLES if name in owed}


def _of_absent_gpus(rules: Sequence[Rule], seen: Seen) -> Record:
    """A GPU that has failed may be back after the next boot, unless another has taken its place."""
    taken = {name for card in seen.cards for name in (card.uuid, card.address)}
    absent = {uuid: entry for uuid, entry in seen.record.items() if taken.isdisjoint((uuid, entry.address))}
    declared = {rule.setting for rule in rules}
    return {
        uuid: replace(entry, wanted={name: value for name, value in entry.wanted.items() if name in declared})
        for uuid, entry in absent.items()
        if rules or entry.address in seen.silent
    }


def _warnings(rules: Sequence[Rule], seen: Seen) -> list[Problem]:
    remedy = "Mend it, and run the playbook again."
    warnings = [
        Problem("gpu_settings_skipped", f"The settings of GPU {address} stay as they are. {why}", remedy, address)
        for address, why in seen.silent.items()
    ]
    # A model may be absent, since one declaration serves a fleet.
    for rule in rules:
        if rule.names_one_gpu and rule.value not in seen.silent and not any(map(rule.matches, seen.cards)):
            message = f"In {variable(rule.setting)}, {rule.key!r} names no working GPU of this node."
            warnings.append(Problem("gpu_setting_unused", message, "Correct it, and keep such entries in host_vars."))
    return warnings


def _wanted(card: Card, rule: Rule | None) -> Values:
    if rule is None:
        return {}
    setting, value = rule.setting, rule.wanted
    if not card.supports(setting):
        if value == _WITHOUT_SUPPORT[setting]:
            return {}
        why = " while MIG is on" if setting == COMPUTE and card.mig else ""
        message = f"{variable(setting)} is {value} for {card.title}, whose {TITLES[setting]} cannot be set{why}."
        remedy = f'Give the value by model, or add the entry "{card.address}": {UNMANAGED}.'
        raise Failure(Problem("gpu_setting_unsupported", message, remedy, card.address))
    if setting == POWER and card.power_range:
        allowed = card.power_range
        milliwatts = _milliwatts(value, allowed.default)
        value = model.watts(milliwatts)
        if not allowed.lowest <= milliwatts <= allowed.highest:
            raise _out_of_range(card, rule, value, f"{model.watts(allowed.lowest)} to {model.watts(allowed.highest)}")
    if setting == CLOCKS and value != OFF:
        lowest, highest = card.clock_range
        if not all(lowest <= clock <= highest for clock in model.megahertz_in(value)):
            raise _out_of_range(card, rule, value, f"{lowest} MHz to {highest} MHz")
    return {setting: value}


def _milliwatts(value: str, default: int) -> int:
    if value in (DEFAULT, "100%"):
        return default
    if value.endswith("%"):
        return round(default * float(value[:-1]) / 100_000) * 1000
    return model.milliwatts_in(value)


def _out_of_range(card: Card, rule: Rule, value: str, allowed: str) -> Failure:
    asked = value if value == rule.wanted else f"{rule.wanted}, or {value},"
    message = f"{variable(rule.setting)} is {asked} for {card.title}, which takes {allowed}."
    remedy = "Choose a value in that range. Where the GPUs differ, give one for each model."
    return Failure(Problem("gpu_setting_out_of_range", message, remedy, card.address))
