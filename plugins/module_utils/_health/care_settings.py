"""What a node needs to know in order to check, prove and report on its cards with no controller."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .._protocol.declaration import SelftestSettings
from .._system import paths
from .._system.files import read_text, write_atomically
from .._system.records import reading, record_text

VERSION = 1


@dataclass(frozen=True)
class SiteCheck:
    name: str
    command: str
    per_gpu: bool
    timeout: int
    every: int


@dataclass(frozen=True)
class CareSettings:
    selftest: SelftestSettings = field(default_factory=SelftestSettings)
    burn_in: int = 0
    checks: list[SiteCheck] = field(default_factory=list)
    metrics_dir: str | None = None
    counts_idle_time: bool = False
    # The UUIDs or addresses of the GPUs that no job gets.
    excluded: list[str] = field(default_factory=list)


def from_data(data: Mapping[str, Any]) -> CareSettings:
    checks = [SiteCheck(**one) for one in data["checks"]]
    return CareSettings(**{**data, "selftest": SelftestSettings(**data["selftest"]), "checks": checks})


def load() -> CareSettings:
    text = read_text(paths.GPU_CARE)
    if text is None:
        return CareSettings()
    with reading(paths.GPU_CARE, text, VERSION, "Delete it, and run the site playbook.") as stored:
        return from_data({key: value for key, value in stored.items() if key != "version"})


def save(settings: CareSettings) -> None:
    if settings == CareSettings():
        paths.GPU_CARE.unlink(missing_ok=True)
    else:
        write_atomically(paths.GPU_CARE, record_text(VERSION, dataclasses.asdict(settings)))
