"""Loads and unloads NVIDIA's kernel modules, and makes the device files that no unprivileged program can."""

from __future__ import annotations

import os

from .._system.errors import Failure, Problem
from .._system.polling import poll
from .._system.process import Outcome, excerpt, run_system
from . import kernel
from .survey import survey

# Each before those that it uses.
MODULES = ("nvidia_peermem", "nvidia_drm", "nvidia_modeset", "nvidia_uvm", "nvidia")
_RELEASE_SECONDS = 10
_LOAD_SECONDS = 180


def loaded_modules() -> list[str]:
    return [name for name in MODULES if os.path.isdir(f"/sys/module/{name}")]


def unload() -> Outcome | None:
    """Returns what modprobe said if a module stays. Programs that were told to end get a moment to."""

    def attempt() -> Outcome | None:
        outcomes = (run_system("modprobe", "-r", name, timeout=_LOAD_SECONDS) for name in loaded_modules())
        return next((outcome for outcome in outcomes if not outcome.ok), None)

    return poll(attempt, lambda refusal: not refusal, _RELEASE_SECONDS)


def load(others: list[str] | None = None) -> None:
    """`others` are more of the modules, to be loaded if they can be."""
    outcome = run_system("modprobe", "nvidia", timeout=_LOAD_SECONDS)
    if not outcome.ok or not kernel.module_is_loaded():
        said = [line for line in run_system("dmesg").stdout.splitlines() if "NVRM" in line][-3:]
        raise Failure(
            Problem(
                "driver_load_failed",
                excerpt(f"The kernel module does not load: modprobe {outcome.describe()}. {' '.join(said)}", 900),
                "See `dmesg`. A rejected key means Secure Boot; no such device means a wrong branch, or nouveau.",
            )
        )
    for name in ("nvidia_uvm", *(others or ())):
        run_system("modprobe", name, timeout=_LOAD_SECONDS)
    make_device_files()


def make_device_files() -> None:
    # Not every platform has nvidia-modprobe; those make the UVM files with udev. nvidia-smi makes the rest.
    run_system("nvidia-modprobe", "-u", "-c", "0")
    run_system("nvidia-smi", "-L", timeout=_LOAD_SECONDS)


def turn_persistence_on() -> None:
    """Ubuntu starts the persistence daemon with the mode off. nvidia-smi tells the daemon, if one runs."""
    run_system("nvidia-smi", "-pm", "1", timeout=_LOAD_SECONDS)


def wait_for_fabric(seconds: float) -> list[Problem]:
    """Until the fabric manager has joined the GPUs, CUDA fails with error 802. Returns the problems that are left."""
    report = poll(survey, lambda seen: all(found.code != "fabric_not_ready" for found in seen.problems), seconds)
    return report.problems
