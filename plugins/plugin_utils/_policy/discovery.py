"""The inventory command: the site's arguments to discovery, as the variables amend them."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._condor.config import Config, escape
from ...module_utils._condor.discovery import PROGRAM
from ...module_utils._condor.inventory_source import split_command
from ...module_utils._condor.slot_groups import Group
from ...module_utils._system import paths

# These make discovery print something other than an inventory of UUIDs.
GUARD_OWNED_ARGUMENT = re.compile(r"--?(by-i\w*|short-uuid|uu\w*|verb\w*|diag\w*|config|cron|prop\w*)")
# The variable gives the flat names beside the nested properties, which require_gpus needs.
FLAT = r"--?not?-ne\w*"
SHARING = r"--?(divide|repeat)( \d+)?|--?packed"
EXTRA = r"--?ext\w*"


def given_arguments(site: Config, settings: Mapping[str, Any]) -> list[str]:
    """By default what the site passes today, so that adopting a node keeps, say, its shared GPUs."""
    if settings["startd_gpu_discovery_args"] is not None:
        return list(settings["startd_gpu_discovery_args"])
    return [escape(word) for word in site_arguments(site) if not GUARD_OWNED_ARGUMENT.fullmatch(word)]


def site_arguments(site: Config) -> list[str]:
    program, *arguments = split_command(site.value("MACHINE_RESOURCE_INVENTORY_GPUs")) or [""]
    if not program.endswith(PROGRAM):
        automatic = site.value("STARTD_DETECT_GPUS")
        arguments = (automatic if automatic.startswith("-") else site.value("GPU_DISCOVERY_EXTRA")).split()
    return arguments


def resulting_arguments(site: Config, settings: Mapping[str, Any]) -> list[str]:
    return amended_arguments(given_arguments(site, settings), settings)


def amended_arguments(given: Sequence[str], settings: Mapping[str, Any]) -> list[str]:
    arguments = list(given) if settings["startd_gpu_flat_attributes"] is None else without(given, FLAT)
    extra = settings["startd_gpu_extra_properties"]
    if extra is False:
        arguments = without(arguments, EXTRA)
    elif extra and without(arguments, EXTRA) == arguments:
        arguments.append("-extra")
    if settings["startd_gpu_share"] > 1:
        arguments = [*without(arguments, SHARING), "-divide", str(settings["startd_gpu_share"])]
    return arguments


def inventory_command(arguments: Sequence[str], timeout: int, excluded: Sequence[str], groups: Sequence[Group]) -> str:
    options = [f"--timeout {timeout}", *(f"--exclude {gpu}" for gpu in excluded), *(f"--group {one}" for one in groups)]
    # Whole UUIDs: newer CUDA releases refuse a list of short ones.
    return " ".join([str(paths.GUARD), *options, f"$(LIBEXEC)/{PROGRAM}", "-properties", *arguments, "-uuid"])


def without(arguments: Sequence[str], pattern: str) -> list[str]:
    return re.sub(rf"(?<!\S)({pattern})(?!\S)", "", " ".join(arguments)).split()
