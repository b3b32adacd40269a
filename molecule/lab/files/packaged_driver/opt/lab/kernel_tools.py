"""The programs that talk to kernel.py. None of them reaches the host's kernel."""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
import signal
import sys
from pathlib import Path

import kernel
from kernel import RefusalError

_READ_ONLY_OPTIONS = {"-c", "--showconfig", "--show-config", "-D", "--show-depends", "-n", "--dry-run", "--version"}


def main(words: list[str], version: str = "") -> None:
    """`version` is that of the package which holds the program."""
    program, *arguments = words
    os.umask(0o022)
    try:
        if program in ("modprobe", "rmmod"):
            _modprobe(arguments, remove=program == "rmmod" or bool({"-r", "--remove"} & set(arguments)))
        elif program == "nvidia-modprobe":
            _make_device_files(uvm=bool({"-u", "--unified-memory"} & set(arguments)))
        elif program == "nv-fabricmanager":
            _manage_fabric(version)
        else:
            {"boot": _boot, "refresh": _refresh, "lsmod": _lsmod, "nvidia-persistenced": _persist}[program]()
    except RefusalError as refusal:
        sys.exit(f"{program}: {refusal}")


def _boot() -> None:
    """Loads what udev and systemd-modules-load would."""
    with kernel.changing(force=True) as state, contextlib.suppress(RefusalError):
        # Debian 13 leaves a dangling link here, which systemd passes over.
        for file in sorted(filter(Path.exists, Path("/etc/modules-load.d").glob("*.conf"))):
            for name in re.findall(r"(?m)^[\w-]+$", file.read_text()):
                with contextlib.suppress(RefusalError):
                    state.load(name)
        if kernel.hardware().get("nouveau") and not kernel.settings("blacklist", "nouveau"):
            state.load("nouveau")
        if Path("/usr/sbin/modinfo").exists() and not kernel.settings("blacklist", "nvidia"):
            state.load("nvidia")


def _refresh() -> None:
    with kernel.changing(force=True):
        pass


def _lsmod() -> None:
    sys.stdout.write("Module                  Size  Used by\n")
    for line in (kernel.HOME / "modules").read_text().splitlines():
        name, size, count, holders = line.split()[:4]
        sys.stdout.write(f"{name:19} {size:>8}  {count} {holders.strip('-,')}\n")


def _modprobe(arguments: list[str], remove: bool) -> None:
    if _READ_ONLY_OPTIONS.intersection(arguments):
        os.execv("/usr/bin/kmod", ["modprobe", "--dry-run", *arguments])
    names = [word.replace("-", "_") for word in arguments if not word.startswith("-")]
    with kernel.changing() as state:
        # Without these options, what follows the first name is parameters.
        for name in names if remove or {"-a", "--all"} & set(arguments) else names[:1]:
            (state.unload if remove else state.load)(name)


def _make_device_files(uvm: bool) -> None:
    with kernel.changing() as state:
        state.load("nvidia_uvm" if uvm else "nvidia")
        state.device_files = True
        state.uvm_files |= uvm


def _persist() -> None:
    _hold_driver()
    _run_until_stopped()


def _manage_fabric(version: str) -> None:
    loaded = _hold_driver()
    devices = kernel.hardware().get("other_devices", [])
    if "nvlink_bridge" in devices:
        _require_subnet_manager()
    elif "nvswitch" not in devices:
        raise RefusalError("request to query NVSwitch device information failed: Nothing to do [NV_WARN_NOTHING_TO_DO]")
    if loaded != version:
        raise RefusalError(
            f"fabric manager NVIDIA GPU driver interface version {version} don't match with driver version {loaded}."
        )
    with kernel.changing() as state:
        state.fabric = True
    _run_until_stopped()
    with kernel.changing() as state:
        state.fabric = False


def _require_subnet_manager() -> None:
    """What NVIDIA's start script asks for on an NVLink 5 board. udev loads mlx5_ib, but not ib_umad."""
    if "ib_umad" not in kernel.current().modules:
        raise RefusalError('Kernel module "ib_umad" has not been loaded, fabric manager cannot be started')
    for program in ("/usr/sbin/ibstat", "/opt/nvidia/nvlsm/sbin/nvlsm"):
        if not os.path.exists(program):
            raise RefusalError(f'"{program}" does not exist')


def _hold_driver() -> str:
    """No device file can be opened in the lab, so a daemon shows itself by the library in its memory."""
    loaded = kernel.current().version
    if not loaded:
        raise RefusalError("Failed to query NVIDIA devices: the driver is not loaded.")
    ctypes.CDLL("libnvidia-ml.so.1")
    return loaded


def _run_until_stopped() -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
    if os.fork():
        os._exit(0)
    signal.sigwait({signal.SIGTERM})


if __name__ == "__main__":
    main(sys.argv[1:])
