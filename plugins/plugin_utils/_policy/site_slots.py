"""Puts a layout in the place of the site's own slot types, without dropping the rules that go with those."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ...module_utils._condor.config import Config
from ...module_utils._system.errors import Problem
from .layout import SlotType

_NO_GPUS = re.compile(r"\bgpus\s*=\s*0(?![.\d])", re.IGNORECASE)


@dataclass
class Replacement:
    # Our types get numbers that the site does not use.
    first: int = 1
    retired: list[int] = field(default_factory=list)
    # Knobs of our types, each with the site's knob that it takes over.
    inherited: dict[str, str] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)


def replace_slot_types(site: Config, in_use: Sequence[int], ours: Sequence[SlotType]) -> Replacement:
    if not ours:
        return Replacement()
    knobs = site.from_files(r"(NUM_SLOTS|SLOT)_TYPE_\d{1,3}(_\w+)?")
    numbers = [int(re.findall(r"\d+", setting.knob)[0]) for setting in knobs]
    result = Replacement(max(numbers, default=0) + 1, [number for number in in_use if number])
    heirs = _heirs({number: not _NO_GPUS.search(site.value(f"SLOT_TYPE_{number}")) for number in in_use}, ours)
    for number in in_use:
        for setting in site.from_files(rf"SLOT_TYPE_{number}_(?!PARTITIONABLE$|BACKFILL$)\w+"):
            suffix = setting.knob.split("_", 3)[3]
            if not setting.value:
                continue
            result.inherited.update(
                {f"SLOT_TYPE_{result.first + place}_{suffix}": setting.knob for place in heirs.get(number, ())}
            )
            if number not in heirs:
                result.problems.append(
                    Problem(
                        "slot_rule_stranded",
                        f"{setting.where} sets {setting.name} for a slot type that startd_gpu_layout replaces, and "
                        "none of the new slots clearly takes its place.",
                        f"Set {suffix} for all slots instead, or drop the rule with the line `{setting.name} =` in "
                        "startd_gpu_config.",
                    )
                )
    return result


def _heirs(has_gpus: Mapping[int, bool], ours: Sequence[SlotType]) -> dict[int, list[int]]:
    """For each of the site's types, the places of ours that do its job."""
    if len(has_gpus) == 1:
        return {next(iter(has_gpus)): list(range(len(ours)))}
    if sorted(has_gpus.values()) != [False, True] or {kind.has_gpus for kind in ours} != {False, True}:
        return {}
    return {
        number: [place for place, kind in enumerate(ours) if kind.has_gpus == with_gpus]
        for number, with_gpus in has_gpus.items()
    }
