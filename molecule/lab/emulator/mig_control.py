"""The driver's side of a MIG change. nvml_mig.c runs it as `ROOT UUID VERB NUMBER...`; it exits with NVML's code."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import hardware
import mig_state
import settings_state
from catalog import HOPPER
from description import Gpu, parse

SUCCESS, INVALID_ARGUMENT, NOT_SUPPORTED, RESET_REQUIRED, IN_USE, INSUFFICIENT_RESOURCES = 0, 2, 3, 16, 19, 23


def set_mode(gpu: Gpu, state: mig_state.State, mode: int) -> int:
    """Returns the activation status."""
    state.pending = bool(mode)
    if state.pending == state.enabled:
        return SUCCESS
    if gpu.passthrough and gpu.model.architecture < HOPPER:
        return RESET_REQUIRED
    if state.instances or gpu.held_until or gpu.readings.get("process"):
        return IN_USE
    state.enabled = state.pending
    return SUCCESS


def reset(gpu: Gpu, state: mig_state.State) -> int:
    if gpu.passthrough:
        return NOT_SUPPORTED
    if gpu.held_until == "reboot" or gpu.readings.get("process") or _is_monitored():
        return IN_USE
    state.enabled, state.instances = state.pending, []
    return SUCCESS


def _is_monitored() -> bool:
    """By the manual of nvidia-smi, even a program that only watches a GPU stands in the way. Lab nodes have one."""
    return (
        sys.argv[1] == "/"
        and subprocess.run(["pgrep", "-x", "condor_gpu_util"], capture_output=True, check=False).returncode == 0
    )


def create(gpu: Gpu, state: mig_state.State, profile_id: int, start: int, size: int) -> int:
    profiles = gpu.model.mig_profiles
    name = next((name for name, profile in profiles.items() if profile.id == profile_id), None)
    if not state.enabled:
        return NOT_SUPPORTED
    if not name or start not in profiles[name].starts or size != profiles[name].size:
        return INVALID_ARGUMENT
    new = mig_state.Instance(name, start, [])
    overlaps = any(new.memory(gpu.model) & old.memory(gpu.model) for old in state.instances)
    used_up = sum(old.profile == name for old in state.instances) >= profiles[name].count
    if overlaps or used_up or name in gpu.mig_faults:
        return INSUFFICIENT_RESOURCES
    state.instances.append(new)
    return SUCCESS


def destroy(gpu: Gpu, state: mig_state.State, number: int) -> int:
    instance = _find(gpu, state, number)
    if instance.compute:
        return IN_USE
    state.instances.remove(instance)
    return SUCCESS


def create_compute(gpu: Gpu, state: mig_state.State, number: int, compute_id: int, slices: int) -> int:
    instance = _find(gpu, state, number)
    if slices + sum(used for _id, used in instance.compute) > gpu.model.mig_profiles[instance.profile].slices:
        return INSUFFICIENT_RESOURCES
    instance.compute.append([compute_id, slices])
    return SUCCESS


def destroy_compute(gpu: Gpu, state: mig_state.State, number: int, compute_id: int) -> int:
    if gpu.readings.get("process"):
        return IN_USE
    instance = _find(gpu, state, number)
    instance.compute = [compute for compute in instance.compute if compute[0] != compute_id]
    return SUCCESS


def _find(gpu: Gpu, state: mig_state.State, number: int) -> mig_state.Instance:
    return next(instance for instance in state.instances if instance.number(gpu.model) == number)


_VERBS: list[Callable[..., int]] = [set_mode, reset, create, destroy, create_compute, destroy_compute]


def main(root: Path, uuid: str, verb: str, numbers: list[int]) -> int:
    node = parse(json.loads((root / hardware.DESCRIPTION_IN_USE).read_text()))
    gpu = next(gpu for gpu in node.gpus if gpu.uuid == uuid)
    states = mig_state.load(node, root)
    was_enabled = states[uuid].enabled
    status = next(work for work in _VERBS if work.__name__ == verb)(gpu, states[uuid], *numbers)
    os.umask(0o022)
    # Before Hopper, the driver resets a GPU to change its mode.
    resets_itself = was_enabled != states[uuid].enabled and gpu.model.architecture < HOPPER
    if resets_itself or (verb == "reset" and status == SUCCESS):
        settings_state.reset(gpu, root)
    mig_state.save(gpu, states[uuid], root)
    hardware.publish(node, states, root)
    return status


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2], sys.argv[3], [int(word) for word in sys.argv[4:]]))
