"""The role's files on a node: the settings on record, the way back, the clocks that it has locked, and its unit."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._system import paths
from .._system.files import link_atomically, read_text, write_atomically
from .._system.records import reading, record_text
from .model import Card, Entry, Record, Values

VERSION = 1
RECORD = paths.STATE_DIR / "gpu-settings.json"
WAY_BACK = paths.STATE_DIR / "gpu-settings-previous.json"
# Under /run, since a reboot unlocks them.
CLOCKS = Path("/run/gpufleet-locked-clocks.json")

UNIT = Path("/etc/systemd/system/gpufleet-settings.service")
# The persistence daemon is started anew around any reload of the driver, even one by hand.
_WANTED_BY = ("multi-user.target", "nvidia-persistenced.service")
UNIT_LINKS = tuple(UNIT.with_name(f"{name}.wants") / UNIT.name for name in _WANTED_BY)
_UNIT_TEXT = f"""# Managed by gpufleet.htcondor (role gpu_settings). Changes made here are overwritten.
[Unit]
Description=Power limits, clocks and compute modes of the GPUs
# A change of MIG mode can reset a GPU.
After=gpufleet-driver.service gpufleet-mig.service systemd-modules-load.service nvidia-persistenced.service
Before=condor.service

[Service]
Type=oneshot
ExecStart=-{paths.PROGRAMS}/gpufleet-settings
TimeoutStartSec=240
TimeoutStopSec=10

[Install]
WantedBy={" ".join(_WANTED_BY)}
"""
_REMEDY = "Move it away and run the site playbook. The GPUs' present settings then count as their original ones."


@dataclass(frozen=True)
class WayBack:
    """From before a change that is not verified yet."""

    record: Record
    # Only those that were changed, by UUID.
    values: dict[str, Values]


def load() -> Record:
    text = read_text(RECORD)
    if text is None:
        return {}
    with reading(RECORD, text, VERSION, _REMEDY) as stored:
        return _record(stored["record"])


def save(record: Record) -> None:
    """The unit comes and goes with it. No daemon-reload follows, since that can take GPUs from running containers."""
    if not record:
        remove_unit()
        CLOCKS.unlink(missing_ok=True)
        RECORD.unlink(missing_ok=True)
        return
    entries = {uuid: dataclasses.asdict(entry) for uuid, entry in record.items()}
    write_atomically(RECORD, record_text(VERSION, {"record": entries}))
    if not has_unit():
        write_atomically(UNIT, _UNIT_TEXT)
        for link in UNIT_LINKS:
            link_atomically(link, str(UNIT))


def has_unit() -> bool:
    return read_text(UNIT) == _UNIT_TEXT and all(link.is_symlink() for link in UNIT_LINKS)


def remove_unit() -> None:
    for path in (*UNIT_LINKS, UNIT):
        path.unlink(missing_ok=True)
    folder = UNIT_LINKS[-1].parent
    if folder.is_dir() and not any(folder.iterdir()):
        folder.rmdir()


def load_way_back() -> WayBack | None:
    text = read_text(WAY_BACK)
    if text is None:
        return None
    with reading(WAY_BACK, text, VERSION, _REMEDY) as stored:
        return WayBack(_record(stored["record"]), dict(stored["values"]))


def save_way_back(way_back: WayBack) -> None:
    write_atomically(WAY_BACK, record_text(VERSION, dataclasses.asdict(way_back)))


def forget_way_back() -> None:
    WAY_BACK.unlink(missing_ok=True)


def noted_clocks(card: Card) -> str | None:
    """None if the MIG mode has changed since, which may have reset the GPU."""
    clocks, mig = _noted().get(card.uuid, (None, None))
    return clocks if mig == card.mig else None


def note_clocks(card: Card, clocks: str | None) -> None:
    write_atomically(CLOCKS, record_text(VERSION, {"gpus": {**_noted(), card.uuid: (clocks, card.mig)}}))


def _noted() -> dict[str, tuple[str | None, bool | None]]:
    text = read_text(CLOCKS)
    if text is None:
        return {}
    with reading(CLOCKS, text, VERSION, "Delete it.") as stored:
        return dict(stored["gpus"])


def _record(stored: dict[str, Any]) -> Record:
    return {uuid: Entry(**entry) for uuid, entry in dict(stored).items()}
