"""The collection's HTCondor configuration files, and the two that make HTCondor read them last."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

from .._condor.config import RAW_LINES, Setting, config_literal
from .._system import paths
from .._system.files import digest, read_text, write_atomically
from . import config_copies

POOL = "pool.conf"
EXTRA = RAW_LINES
STARTD = "startd.conf"
CONTAINERS = "containers.conf"
WRAPPERS = "wrappers.conf"
STAMP = "stamp.conf"
OFFLINE = "offline.conf"
FAILURE = "failure.conf"
CORDON = "cordon.conf"
LOADER = "main.conf"

# In the order in which they are read.
DECLARABLE = (POOL, EXTRA, STARTD, CONTAINERS, WRAPPERS)
NAMES = (*DECLARABLE, STAMP, OFFLINE, FAILURE, CORDON)

HEADER = "# Managed by gpufleet.htcondor. Changes made here are overwritten.\n"
LOADED_KNOB = "GPUFLEET_CONFIG_DIR"


def hook_text(folder: Path) -> str:
    return (
        f"{HEADER}# condor_config.local beats every file in this folder. This line has ours read after it.\n"
        f"LOCAL_CONFIG_FILE = $(LOCAL_CONFIG_FILE), {folder / LOADER}\n"
    )


def loader_text(folder: Path) -> str:
    includes = "".join(f"include ifexist : {folder / name}\n" for name in NAMES)
    return f"{HEADER}{LOADED_KNOB} = {paths.CONFIG_DIR}\n{includes}"


def attribute_lines(attributes: Mapping[str, object]) -> str:
    """Configuration that puts constants in the machine ad.

    The prefix keeps them from other daemons, and beats a site's own line with or without it.
    """
    if not attributes:
        return ""
    lines = [f"STARTD.{name} = {config_literal(value)}\n" for name, value in attributes.items()]
    return "".join(lines) + f"STARTD.STARTD_ATTRS = $(STARTD_ATTRS) {' '.join(attributes)}\n"


def is_ours(setting: Setting) -> bool:
    return bool(setting.file) and Path(setting.file or "").parent == paths.CONFIG_DIR


def read_installed(names: Iterable[str]) -> dict[str, str]:
    """A damaged file is read from its copy."""
    copies = config_copies.damaged()
    texts = {name: copies.get(paths.CONFIG_DIR / name) or read_text(paths.CONFIG_DIR / name) for name in names}
    return {name: text for name, text in texts.items() if text is not None}


def pending_changes(files: Mapping[str, str | None]) -> dict[Path, str | None]:
    """What install() would write, in order, by path. None removes a file."""
    wanted: dict[Path, str | None] = {
        path: text for path, text in config_copies.damaged().items() if path.name in NAMES
    }
    wanted.update({paths.CONFIG_DIR / name: files[name] for name in NAMES if name in files})
    # The hook goes in last: naming a file that is not there yet would stop every daemon that read it.
    wanted[paths.CONFIG_DIR / LOADER] = loader_text(paths.CONFIG_DIR)
    wanted[paths.HOOK] = hook_text(paths.CONFIG_DIR)
    return {path: text for path, text in wanted.items() if read_text(path) != text or not _has_safe_mode(path)}


def diff(files: Mapping[str, str | None]) -> list[dict[str, str]]:
    """What install() would change, as a module returns it."""
    return [
        {"before_header": str(path), "after_header": str(path), "before": read_text(path) or "", "after": text or ""}
        for path, text in pending_changes(files).items()
    ]


def install(files: Mapping[str, str | None]) -> bool:
    """Each file is valid whichever others are there, so any moment in between is a valid configuration."""
    changes = pending_changes(files)
    if config_copies.damaged():
        paths.UNLOADED.touch()
    # A run that dies in between must not leave a file that looks damaged.
    outdated = {paths.CONFIG_DIR / name: text for name, text in files.items()}
    config_copies.save({path: text for path, text in config_copies.load().items() if outdated.get(path, text) == text})
    for path, text in changes.items():
        if text is None:
            path.unlink()
        else:
            write_atomically(path, text)
    everything = (*(paths.CONFIG_DIR / name for name in (*NAMES, LOADER)), paths.HOOK)
    config_copies.save({path: text for path in everything for text in [read_text(path)] if text})
    return bool(changes)


def raw_lines_id(files: Mapping[str, str]) -> str:
    """The same for all texts of startd_gpu_config that differ only in comments and blank lines."""
    lines = (line.strip() for line in files.get(EXTRA, "").splitlines())
    return digest([line for line in lines if line and not line.startswith("#")])


def _has_safe_mode(path: Path) -> bool:
    return not path.exists() or (path.stat().st_uid == 0 and path.stat().st_mode & 0o777 == 0o644)
