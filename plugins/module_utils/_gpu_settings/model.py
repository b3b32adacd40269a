"""A GPU's settings, what it allows, and what a node remembers of them."""

from __future__ import annotations

from dataclasses import dataclass, field

POWER, CLOCKS, COMPUTE, ECC = "power_limit", "locked_clocks", "compute_mode", "ecc"
TITLES = {POWER: "power limit", CLOCKS: "locked clocks", COMPUTE: "compute mode", ECC: "ECC mode"}
# Nobody declares it. Without it the driver lets go of an idle GPU, and forgets all of its settings but the ECC mode.
PERSISTENCE = "persistence_mode"
ON, OFF, DEFAULT, EXCLUSIVE, PROHIBITED = "on", "off", "default", "exclusive_process", "prohibited"
# NVML cannot say whether clocks are locked, so they are known only while our own setting must still hold.
UNKNOWN = "unknown"

# By setting, in the one spelling that is compared, stored and shown: "250 W", "1200-1410 MHz", "off".
Values = dict[str, str]


@dataclass(frozen=True)
class PowerRange:
    """In milliwatts."""

    lowest: int
    highest: int
    default: int


@dataclass(frozen=True)
class Card:
    address: str
    uuid: str
    name: str
    mig: bool = False
    # It supports only these. The ECC mode is the one that it will have after the next boot.
    values: Values = field(default_factory=dict)
    ecc_in_effect: str | None = None
    power_range: PowerRange | None = None
    clock_range: tuple[int, ...] = ()

    @property
    def title(self) -> str:
        return f"GPU {self.address} ({self.name})"

    def supports(self, setting: str) -> bool:
        """With MIG on, the compute mode belongs to each slice."""
        return setting in self.values and not (setting == COMPUTE and self.mig)


@dataclass(frozen=True)
class Entry:
    """What a node remembers of one GPU."""

    address: str
    wanted: Values
    # As they were before the collection set them. One stays until the GPU has it again.
    original: Values


# By UUID.
Record = dict[str, Entry]


@dataclass(frozen=True)
class Seen:
    """The role's part of a look at the node."""

    cards: list[Card] = field(default_factory=list)
    record: Record = field(default_factory=dict)
    # Why a GPU could not be read, by PCI address.
    silent: dict[str, str] = field(default_factory=dict)
    has_unit: bool = False
    has_way_back: bool = False


def watts(milliwatts: int) -> str:
    return f"{milliwatts / 1000:.10g} W"


def milliwatts_in(value: str) -> int:
    return round(float(value.removesuffix(" W")) * 1000)


def megahertz(lowest: int, highest: int) -> str:
    return f"{lowest}-{highest} MHz"


def megahertz_in(value: str) -> list[int]:
    return [int(number) for number in value.removesuffix(" MHz").split("-")]


def with_persistence(card: Card, wanted: Values) -> Values:
    """Persistence mode comes first, since the others last only with it."""
    if card.supports(PERSISTENCE) and wanted.keys() - {ECC}:
        return {PERSISTENCE: ON, **wanted}
    return wanted


def differing(card: Card, values: Values) -> Values:
    return {name: value for name, value in values.items() if card.supports(name) and card.values[name] != value}
