"""What a node remembers of its OS updates."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field

from .._system import paths
from .._system.files import read_text, write_atomically
from .._system.records import reading, record_text

VERSION = 1


@dataclass(frozen=True)
class Wish:
    security_only: bool = False
    exclude: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Batch:
    """The updates that the repositories had at one time."""

    wish: Wish
    listed_at: float
    # Versions by name.
    packages: dict[str, str]
    # Those of them that make up a new kernel.
    kernel: list[str]
    kept_back: list[str]
    # The new kernel is left out, since it has no prebuilt module for the node's driver.
    keeps_kernel: bool = False


@dataclass(frozen=True)
class Updates:
    done: Batch | None = None
    fetched: Batch | None = None
    # From just before the fetched ones are installed until that has ended, well or badly.
    installing: bool = False
    # The boot that must end for `done` to take effect.
    outdated_boot: str | None = None


def load() -> Updates:
    text = read_text(paths.UPDATES)
    if text is None:
        return Updates()
    with reading(paths.UPDATES, text, VERSION, "Move it away. The node then gets its updates again.") as stored:
        done, fetched = (
            Batch(**{**batch, "wish": Wish(**batch["wish"])}) if batch else None
            for batch in (stored["done"], stored["fetched"])
        )
        return Updates(done, fetched, stored["installing"], stored["outdated_boot"])


def save(updates: Updates) -> Updates:
    write_atomically(paths.UPDATES, record_text(VERSION, dataclasses.asdict(updates)))
    return updates
