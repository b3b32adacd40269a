"""Reads the keys by which a variable names GPUs: all, a model, an index, a PCI address or a UUID."""

from __future__ import annotations

import re
from dataclasses import dataclass

from . import text

ALL, MODEL, INDEX, ADDRESS, UUID = "all", "model", "index", "address", "uuid"


class BadEntryError(ValueError):
    """Its arguments are the complaint and the remedy."""


@dataclass(frozen=True)
class Selector:
    key: str
    kind: str
    value: str

    @property
    def names_one_gpu(self) -> bool:
        return self.kind not in (ALL, MODEL)

    @property
    def rank(self) -> tuple[bool, int]:
        """One GPU beats a model, and a model of more words beats one of fewer, and all."""
        return self.names_one_gpu, len(self.value.split()) if self.kind == MODEL else 0

    def fits(self, name: str, uuid: str | None, address: str, index: int | None = None) -> bool:
        if self.kind == MODEL:
            return set(self.value.split()) <= set(text.words(name))
        if self.kind == UUID:
            return (uuid or "").startswith(f"GPU-{self.value}")
        return self.kind == ALL or self.value == (str(index) if self.kind == INDEX else address)


def read_key(key: object, remedy: str) -> tuple[str, str]:
    """A selector's kind and value. `remedy` is for a key that names nothing. Raises BadEntryError."""
    if isinstance(key, float):
        raise BadEntryError("is for a number, which is how YAML reads 0000:17:00.0", "Quote the PCI address.")
    spelt = str(key).strip().lower()
    address = text.pci_address(spelt) or text.pci_address(f"0000:{spelt}")
    index = text.first_match(r"^(?:cuda)?(\d{1,2})\Z", spelt)
    uuid = text.first_match(r"^(?:gpu-(?=.{4})|(?=[0-9a-f]{8}))([0-9a-f][0-9a-f-]*)\Z", spelt)
    if address:
        return ADDRESS, address
    if index:
        return INDEX, str(int(index))
    if uuid:
        return UUID, uuid
    if not isinstance(key, str) or not text.words(spelt) or re.search(r"^(gpu|mig)-|[^\w -]", spelt, re.ASCII):
        raise BadEntryError("names no GPU or model", remedy)
    return (ALL, "") if spelt == ALL else (MODEL, " ".join(text.words(spelt)))
