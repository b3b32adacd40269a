"""The slots that a startd would make of a configuration and a GPU inventory."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from .._system.errors import Failure, Problem
from . import evaluation, releases
from .classad import Ad
from .config import Config
from .gpu_ids import attribute_name
from .slot_types import DISK, SWAP, Unknowable, parse_request
from .slots import Resources, Slot, SlotType, build_slots
from .version import installed_version

# Far above any machine, and low enough to keep a typing error from filling the memory.
_MOST_SLOTS = 4096


@dataclass(frozen=True)
class GpuInventory:
    """What an inventory program printed, and the ids in it that are offline."""

    ids: Sequence[str]
    ad: Ad = field(default_factory=lambda: Ad({}))
    offline: Collection[str] = ()
    # Whether the order of the ids and their properties are discovery's own.
    exact: bool = True


def configured_slots(config: Config, inventory: GpuInventory | None) -> list[Slot]:
    """Raises Failure where a startd would exit or break a slot, and Unknowable where only it can tell.

    With no inventory the GPUs are left out, and the rest is still checked.
    """
    version = installed_version(config)
    has_units = bool(version and releases.has(version, releases.UNITS_IN_SLOT_TYPES))
    gpus = None
    if inventory:
        gpus = [gpu_id for gpu_id in inventory.ids if gpu_id not in inventory.offline]
        if version and not releases.has(version, releases.SHARES_GPUS):
            gpus = sorted(set(gpus))
    # Newer releases count disk and swap in bytes, and each execute folder may have a disk of its own.
    fractions = () if has_units else (SWAP,) if config.from_files(r"SLOT\d+_EXECUTE") else (DISK, SWAP)
    node = Resources(*node_size(config), gpus, fractions)
    types = [_slot_type(config, number, count, has_units) for number, count in slot_counts(config).items()]
    if sum(kind.count for kind in types) > _MOST_SLOTS:
        raise Unknowable(f"there are more than {_MOST_SLOTS} slots")
    return build_slots([_constrained(kind, gpus or [], inventory) for kind in types], node)


def node_size(config: Config) -> tuple[int, int]:
    """The CPUs and the MiB of memory that the startd shares out."""
    memory = _integer(config, "MEMORY", 0) or _integer(config, "DETECTED_MEMORY")
    return _integer(config, "NUM_CPUS"), memory - _integer(config, "RESERVED_MEMORY", 0)


def slot_counts(config: Config) -> dict[int, int]:
    """By slot type. Type 0 is HTCondor's own, for a configuration that asks for no other."""
    highest = _integer(config, "MAX_SLOT_TYPES", 10)
    numbers = sorted(int(found.knob.rpartition("_")[2]) for found in config.from_files(r"NUM_SLOTS_TYPE_[1-9]\d{0,8}"))
    counts = {number: _integer(config, f"NUM_SLOTS_TYPE_{number}", 0) for number in numbers if number <= highest}
    if any(counts.values()):
        return {number: count for number, count in counts.items() if count}
    return {0: _integer(config, "NUM_SLOTS", 1 if _flag(config, 0, "PARTITIONABLE") else _integer(config, "NUM_CPUS"))}


def is_partitionable(config: Config, number: int) -> bool:
    return _flag(config, number, "PARTITIONABLE")


def _slot_type(config: Config, number: int, count: int, has_units: bool) -> SlotType:
    setting = config.get(f"SLOT_TYPE_{number}")
    named = setting or config.get(f"NUM_SLOTS_TYPE_{number}" if number else "NUM_SLOTS")
    label = f"{named.name} ({named.where})" if named else "HTCondor's default slot"
    others = {
        re.sub(r"^MACHINE_RESOURCE_(INVENTORY_)?", "", found.knob).lower()
        for found in config.from_files(r"MACHINE_RESOURCE_\w+")
    }
    try:
        # The dump does not show a line that a macro has left empty.
        request = parse_request(setting.value + "\n" * ("\n" in setting.raw) if setting else "", others, has_units)
    except ValueError as error:
        remedy = "Write it as `cpus=4, memory=25%, GPUs=1`, or one resource a line in an `@=` block."
        raise Failure(Problem("slot_type_invalid", f"The startd cannot read {label}: {error}.", remedy)) from error
    partitionable, backfill = (_flag(config, number, name) for name in ("PARTITIONABLE", "BACKFILL"))
    return SlotType(number, count, label, request, partitionable, backfill)


def _flag(config: Config, number: int, name: str) -> bool:
    default, knob = number == 0 and name == "PARTITIONABLE", f"SLOT_TYPE_{number}_{name}"
    if config.is_only_prefixed(knob) and name == "BACKFILL":
        raise Unknowable(f"the startd follows STARTD.{knob} only in part")
    if config.is_only_prefixed(knob) or not config.value(knob):
        return default
    value = evaluation.boolean(config.value(knob))
    return default if value is None else value


def _integer(config: Config, knob: str, default: int | None = None) -> int:
    value = evaluation.integer(config.value(knob)) if config.value(knob) else default
    if value is None:
        setting = config.get(knob)
        raise Unknowable(f"{knob} ({setting.where if setting else 'unset'}) is no number")
    return value


def _constrained(kind: SlotType, gpus: Sequence[str], inventory: GpuInventory | None) -> SlotType:
    """Follows MachAttributes::DevIdMatches, where any number but 0 also counts as true for every GPU."""
    constraint = kind.request.gpu_constraint
    if not constraint or not inventory or not gpus:
        return kind
    properties = [_nested_properties(gpu_id, inventory.ad) for gpu_id in gpus]
    values = evaluation.evaluate(f"({constraint}\n) ? true : false", properties) if inventory.exact else None
    if values is None:
        raise Unknowable(f"`{constraint}` in {kind.label} cannot be evaluated")
    fitting = [
        place
        for place, gpu_id in enumerate(gpus)
        if constraint.lower() in (str(place), f'"{gpu_id.lower()}"') or (properties[place] and values[place] == "true")
    ]
    return replace(kind, fitting=fitting)


def _nested_properties(gpu_id: str, ad: Ad) -> dict[str, object]:
    """Flat attributes are no properties to the startd, and it takes the id out."""
    parts = [part for part in (ad.get("Common"), ad.get(attribute_name(gpu_id))) if isinstance(part, Mapping)]
    return {name: value for part in parts for name, value in part.items() if name.lower() != "id"}
