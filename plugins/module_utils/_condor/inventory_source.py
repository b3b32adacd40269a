"""Where a startd with this configuration gets its GPUs from."""

from __future__ import annotations

import contextlib
import shlex
from dataclasses import dataclass, field

from .._system.process import Outcome
from . import releases
from .classad import split_list
from .config import Config, Setting
from .discovery import PROGRAM, read_discovery
from .guard import parse_options
from .version import installed_version

GUARD = "guard"
COMMAND = "command"
AUTOMATIC = "automatic"
LIST = "list"
DISABLED = "disabled"
UNCONFIGURED = "unconfigured"


@dataclass(frozen=True)
class InventorySource:
    """`listed` holds the ids in MACHINE_RESOURCE_GPUs, which the startd uses beside those of a command."""

    kind: str
    setting: Setting | None = None
    command: list[str] = field(default_factory=list)
    listed: list[str] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)


def find_source(config: Config, guard_path: str) -> InventorySource:
    """Follows MachAttributes::init_machine_resources. Behind the guard, the command is the one that the guard runs."""
    program, fixed = config.get("MACHINE_RESOURCE_INVENTORY_GPUs"), config.get("MACHINE_RESOURCE_GPUs")
    missed = [found for found in (program, fixed) if found and found.value and config.is_only_prefixed(found.knob)]
    program, fixed = (None if found in missed else found for found in (program, fixed))
    listed = _listed_ids(fixed.value) if fixed else []
    if program and program.value:
        command = split_command(program.value)
        if command[:1] == [guard_path]:
            with contextlib.suppress(SystemExit):  # run as it stands, the guard says what is wrong with its arguments
                options = parse_options(command[1:])
                if options.disabled:
                    return InventorySource(DISABLED, program)
                return InventorySource(GUARD, program, list(options.command), listed, list(options.excluded))
        return InventorySource(COMMAND, program, command, listed)
    if fixed and fixed.value:
        return InventorySource(DISABLED if fixed.value == "0" else LIST, fixed, listed=listed)
    # Such a line is not followed, and still keeps the startd from looking by itself.
    return InventorySource(UNCONFIGURED, missed[0]) if missed else _automatic(config)


def split_command(text: str) -> list[str]:
    """HTCondor splits at white space, unless the whole is in double quotes: then single quotes group words."""
    if len(text) > 1 and text[0] == text[-1] == '"':
        with contextlib.suppress(ValueError):
            return shlex.split(text[1:-1])
    return text.split()


def _automatic(config: Config) -> InventorySource:
    detect, version = config.get("STARTD_DETECT_GPUS"), installed_version(config)
    if detect and detect.file and detect.value.lower() in ("", "false", "0"):
        return InventorySource(DISABLED, detect)
    if not detect or detect.value.lower() in ("true", "1"):
        return InventorySource(UNCONFIGURED, detect)
    if version and not releases.has(version, releases.DETECTS_GPUS):
        return InventorySource(UNCONFIGURED)
    return InventorySource(AUTOMATIC, detect, [f"{config.value('LIBEXEC')}/{PROGRAM}", *detect.value.split()])


def _listed_ids(value: str) -> list[str]:
    if "\n" in value:
        return read_discovery(Outcome(0, value)).ids
    return [] if value.isdigit() else split_list(value)
