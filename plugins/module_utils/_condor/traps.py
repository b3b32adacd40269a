"""Settings that look right and lose GPUs."""

from __future__ import annotations

import re

from .._system.errors import Problem
from .._system.process import excerpt
from .classad import split_list
from .config import Config, Setting


def find_traps(config: Config) -> list[Problem]:
    """Each names its file and line."""
    found = (
        _resource_list(config.get("MACHINE_RESOURCE_GPUs")),
        environment_trap(config.get("STARTER.ENVIRONMENT_FOR_AssignedGPUs")),
        environment_trap(config.get("ENVIRONMENT_FOR_AssignedGPUs")),
        _resource_names(config.get("MACHINE_RESOURCE_NAMES")),
        _detect_flag(config.get("STARTD_DETECT_GPUS"), bool(config.value("MACHINE_RESOURCE_INVENTORY_GPUs"))),
    )
    return [problem for problem in found if problem]


def environment_trap(setting: Setting | None) -> Problem | None:
    # A variable named without "=/pattern/replacement/" gets only the digits of each id.
    if not setting or "CUDA_VISIBLE_DEVICES" not in split_list(setting.value):
        return None
    return trap(
        "gpu_ids_truncated",
        setting,
        "keeps only the digits of a GPU's id, so jobs are pointed at a GPU that does not exist",
        "Delete the line; `use feature : GPUs` sets the right value.",
    )


def _resource_list(setting: Setting | None) -> Problem | None:
    if not setting or not setting.value:
        return None
    if re.search(r"^/|discovery|\s-\w", setting.value):
        return trap(
            "command_as_gpu_list",
            setting,
            "is not run: its words become the GPU ids",
            "Delete the line. The knob for a command is MACHINE_RESOURCE_INVENTORY_GPUs.",
        )
    return trap(
        "fixed_gpu_list",
        setting,
        "gives the startd a fixed list of GPUs, whatever the hardware has",
        "Delete the line. Keep single GPUs out with startd_gpu_exclude, or all of them with startd_gpu_enabled: false.",
    )


def _resource_names(setting: Setting | None) -> Problem | None:
    if not setting or not setting.value or "gpus" in split_list(setting.value.lower()):
        return None
    return trap("gpus_not_a_resource", setting, "leaves GPUs out, so the startd drops them", "Add GPUs to the list.")


def _detect_flag(setting: Setting | None, has_inventory: bool) -> Problem | None:
    if not setting or setting.value.lower() not in ("true", "1"):
        return None
    if has_inventory:
        return trap("setting_ignored", setting, "has no effect beside the node's own discovery", "Delete the line.")
    return trap(
        "detect_gpus_boolean",
        setting,
        "discovers nothing: the knob takes arguments for condor_gpu_discovery",
        "Delete the line.",
    )


def trap(code: str, setting: Setting, effect: str, remedy: str) -> Problem:
    return Problem(code, f"{setting.where}: `{setting.name} = {excerpt(setting.raw, 300)}` {effect}.", remedy)
