"""Turns what files, libraries and tools say into values. Anything unexpected becomes None."""

from __future__ import annotations

import re

from .._system.process import excerpt

VERSION = r"\d{3,4}\.\d{1,4}(?:\.\d{1,4})?"
_MAX_LENGTH = 120


def read(path: str) -> str:
    """Empty if the file cannot be read."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read(1 << 16).decode(errors="replace").strip()
    except OSError:
        return ""


def clean(value: str | bytes | None) -> str | None:
    """One short printable line."""
    line = excerpt(value.decode(errors="replace") if isinstance(value, bytes) else value or "", _MAX_LENGTH)
    return None if line in {"", "N/A", "[N/A]", "Unknown", "Unknown Error", "Not Supported"} else line


def first_match(pattern: str, text: str | None) -> str | None:
    """The pattern's first group."""
    found = re.search(pattern, text or "", re.ASCII)
    return found.group(1) if found else None


def integer(text: str | None) -> int | None:
    """The number that starts "16x", "40960 MiB" or "70.00 W"."""
    digits = first_match(r"^(\d{1,20})(?!\d)", text)
    return None if digits is None else int(digits)


def uuid(text: str | None) -> str | None:
    """Drivers before 470 call a MIG instance MIG-GPU-<uuid>/<GPU instance>/<compute instance>."""
    return first_match(r"^((?:GPU|MIG|MIG-GPU)-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?:/\d+/\d+)?)\Z", text)


def pci_address(text: str | None) -> str | None:
    """As sysfs spells it. NVIDIA's tools use capitals and a longer domain."""
    found = re.fullmatch(r"([0-9a-f]{4,8}):([0-9a-f]{2}:[0-9a-f]{2}\.[0-7])", (text or "").strip().lower())
    return f"{int(found.group(1), 16):04x}:{found.group(2)}" if found else None


def words(name: str) -> list[str]:
    """A model's name in whole words, so that A10 is no A100."""
    return re.findall(r"[a-z0-9]+", name.lower())
