"""Which driver branches and modules can drive a set of cards. Needs only their PCI ids."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ....module_utils._driver.family import FIRST_ONLY_OPEN, OPEN, PROPRIETARY
from ....module_utils._gpu.model import Device
from ....module_utils._system.errors import Failure, Problem

SET_ASIDE_ADVICE = "A card that no job needs is ignored once its PCI address is in startd_gpu_exclude."
_NO_END = 999
_FIRST_WITH_OPEN = 515


@dataclass(frozen=True)
class Support:
    """`modules` has the better flavour first."""

    first: int
    last: int
    modules: tuple[str, ...]


_GENERATIONS = {
    "pre-cuda": Support(0, 304, (PROPRIETARY,)),
    "tesla": Support(0, 340, (PROPRIETARY,)),
    "fermi": Support(0, 390, (PROPRIETARY,)),
    "kepler grid": Support(0, 340, (PROPRIETARY,)),
    "kepler": Support(0, 470, (PROPRIETARY,)),
    "maxwell": Support(0, 580, (PROPRIETARY,)),
    "pascal": Support(0, 580, (PROPRIETARY,)),
    "volta": Support(0, 580, (PROPRIETARY,)),
    "turing": Support(410, _NO_END, (OPEN, PROPRIETARY)),
    "ampere": Support(450, _NO_END, (OPEN, PROPRIETARY)),
    "ada": Support(525, _NO_END, (OPEN, PROPRIETARY)),
    "hopper": Support(525, _NO_END, (OPEN, PROPRIETARY)),
    "grace hopper": Support(535, _NO_END, (OPEN,)),
    "blackwell": Support(570, _NO_END, (OPEN,)),
    # Every id that is not in our table is newer than it.
    "unknown": Support(570, _NO_END, (OPEN,)),
}
# Cards that differ from the rest of their architecture.
_EXCEPTIONS = {
    **dict.fromkeys(("10de:0fef", "10de:0ff2", "10de:11bf"), "kepler grid"),
    **dict.fromkeys(("10de:2342", "10de:2343", "10de:2345", "10de:2348"), "grace hopper"),
}


@dataclass(frozen=True)
class Cards:
    """The name of one card of each generation in the node."""

    names: Mapping[str, str]

    @classmethod
    def of(cls, devices: Iterable[Device]) -> Cards:
        return cls({_generation(device): device.name or str(device.pci_id) for device in devices})

    @property
    def last_branch(self) -> int:
        return min(_GENERATIONS[generation].last for generation in self.names)

    def objections(self, branch: int | None, modules: str | None) -> list[str]:
        """Empty if the cards work with that. What is None may be anything."""
        found = []
        for generation, name in sorted(self.names.items()):
            support, card = _GENERATIONS[generation], f"{name} ({generation.title()})"
            if branch and branch > support.last:
                found.append(f"{card} is supported up to branch {support.last}")
            if branch and branch < support.first and generation != "unknown":
                found.append(f"{card} needs branch {support.first} or later")
            if modules and modules not in support.modules and generation != "unknown":
                found.append(f"{card} works only with the {support.modules[0]} modules")
        if branch and modules == PROPRIETARY and branch >= FIRST_ONLY_OPEN:
            found.append(f"there are no proprietary modules from branch {FIRST_ONLY_OPEN}")
        if branch and modules == OPEN and branch < _FIRST_WITH_OPEN:
            found.append(f"there are no open modules before branch {_FIRST_WITH_OPEN}")
        return found

    def choose_modules(self, branch: int | None, asked: str | None) -> str:
        """Raises Failure if no driver of that branch and flavour drives all the cards."""
        objections = {
            flavour: self.objections(branch, flavour) for flavour in ([asked] if asked else [OPEN, PROPRIETARY])
        }
        possible = [flavour for flavour, against in objections.items() if not against]
        if possible:
            return possible[0]
        reasons = "; ".join(dict.fromkeys(reason for against in objections.values() for reason in against))
        wanted = f"{f' of branch {branch}' if branch else ''}{f' with the {asked} modules' if asked else ''}"
        one_can = any(not self.objections(None, flavour) for flavour in (OPEN, PROPRIETARY))
        raise Failure(
            Problem(
                "driver_impossible",
                f"No driver{wanted} can drive this node: {reasons}.",
                f"Change or unset nvidia_driver_version and nvidia_driver_modules. {SET_ASIDE_ADVICE}"
                if one_can
                else f"A node loads one driver. Move one kind of card to another machine. {SET_ASIDE_ADVICE}",
            )
        )

    def explain(self, modules: str) -> str:
        bound = [generation for generation in sorted(self.names) if _GENERATIONS[generation].modules == (modules,)]
        if bound:
            return f"{bound[0].title()} cards need the {modules} modules"
        generations = " and ".join(sorted(self.names)).title()
        return f"NVIDIA recommends the open modules for {generations}" if modules == OPEN else "it has no open modules"


def _generation(device: Device) -> str:
    if device.pci_id in _EXCEPTIONS:
        return _EXCEPTIONS[device.pci_id]
    return str(device.architecture) if device.architecture in _GENERATIONS else "unknown"
