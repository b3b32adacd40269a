"""Resets one card, and gives it back its settings and MIG slices."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from .._condor import daemons
from .._condor.classad import split_list
from .._condor.config import read_config
from .._gpu.model import Device
from .._gpu_settings import store
from .._maintenance import config_files, preflight
from .._system import paths
from .._system.polling import poll
from .._system.process import run_system

_MONITOR_JOB, _MONITOR = "gpus_monitor", "condor_gpu_utilization"
_SECONDS, _MONITOR_SECONDS = 300, 15


def reset(device: Device) -> str | None:
    """Returns why the driver refused. NVML has no function for this. The caller holds the lock."""
    card = ("-i", str(device.pci_address))
    with _monitor_paused():
        # nvidia-persistenced holds the card as any other program would.
        run_system("nvidia-smi", *card, "-pm", "0")
        outcome = run_system("nvidia-smi", "--gpu-reset", *card, timeout=_SECONDS)
        if device.persistence_mode is not False:
            run_system("nvidia-smi", *card, "-pm", "1")
        for unit, program in ((paths.MIG_UNIT, paths.MIG_RESTORE), (store.UNIT, paths.PROGRAMS / store.UNIT.stem)):
            if unit.exists():
                run_system(str(program), timeout=_SECONDS)
    return None if outcome.ok else f"nvidia-smi {outcome.describe()}"


@contextlib.contextmanager
def _monitor_paused() -> Iterator[None]:
    """HTCondor's GPU monitor keeps every card open. If this run dies, the next change of an outage brings it back."""
    jobs, startd = split_list(read_config().value("STARTD_CRON_JOBLIST")), daemons.find_daemons().startd
    others = [job for job in jobs if job.lower() != _MONITOR_JOB]
    if not startd or others == jobs:
        yield
        return
    before = config_files.read_installed([config_files.OFFLINE])
    paused = {config_files.OFFLINE: f"{before[config_files.OFFLINE]}STARTD.STARTD_CRON_JOBLIST = {' '.join(others)}\n"}
    preflight.require_safe_reconfig(paused)
    try:
        config_files.install(paused)
        daemons.reconfigure(startd)
        poll(lambda: not daemons.has_child(startd, _MONITOR), bool, _MONITOR_SECONDS)
        yield
    finally:
        config_files.install(before)
        daemons.reconfigure(startd)
