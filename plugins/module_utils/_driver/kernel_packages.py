"""The distribution's kernel packages, as far as the driver's modules depend on them."""

from __future__ import annotations

import re
from collections.abc import Collection

from .._packages.model import Manager

_NUMBER = re.compile(r"\d+\.\d+\.\d+(-\d+)?")


def image_metapackages(installed: Collection[str]) -> list[str]:
    """Those through which apt brings each new kernel, such as linux-image-generic-hwe-24.04."""
    return sorted(name for name in installed if name.startswith("linux-image-") and not _NUMBER.search(name))


def kind(release: str) -> str:
    """generic for 6.8.0-45-generic."""
    return _NUMBER.sub("", release, count=1).lstrip("-")


def belongs_to(name: str, release: str) -> bool:
    number = release.removesuffix(f"-{kind(release)}")
    return name.startswith("linux-") and f"-{number}-" in f"{name}-"


def counterparts(manager: Manager, installed: Collection[str], old: str, new: str) -> dict[str, None]:
    """The new kernel gets all that the old one has, such as the extra modules that its network card needs."""
    names = {name.removesuffix(old) + new for name in installed if name.endswith(f"-{old}")}
    return dict.fromkeys(manager.offers({name for name in names if not re.match(r"linux-\w+-nvidia-\d", name)}))
