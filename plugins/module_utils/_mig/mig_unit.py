"""The service that makes the MIG slices again at boot, and after a reload of the driver."""

from __future__ import annotations

from pathlib import Path

from .._condor.tools import run_tool
from .._maintenance.config_files import HEADER
from .._system import paths
from .._system.errors import Failure, Problem
from .._system.files import link_atomically, read_text, write_atomically

_NAME = paths.MIG_UNIT.name
_ENABLED = paths.MIG_UNIT.parent / "multi-user.target.wants" / _NAME
_SECONDS = 330
TEXT = f"""{HEADER}[Unit]
Description=MIG slices of the GPUs
After=gpufleet-driver.service systemd-modules-load.service nvidia-persistenced.service nvidia-fabricmanager.service
# HTCondor's own start writes the CDI spec.
Before=condor.service nvidia-cdi-refresh.service

[Service]
Type=oneshot
RemainAfterExit=yes
# It stays active after a failure, and the nvidia_driver role restarts it whenever it has loaded the module.
ExecStart=-{paths.MIG_RESTORE}
TimeoutStartSec={_SECONDS}
TimeoutStopSec=10

[Install]
WantedBy=multi-user.target
"""


def is_installed() -> bool:
    return read_text(paths.MIG_UNIT) == TEXT and _ENABLED.exists()


def is_absent() -> bool:
    return not paths.MIG_UNIT.exists() and not _ENABLED.is_symlink()


def needs_start() -> bool:
    """Only an active unit follows a reload of the driver. An image that is being built has no systemd to ask."""
    return _systemd_runs() and not run_tool("systemctl", "is-active", "--quiet", _NAME).ok


def install() -> None:
    """Without a daemon-reload, which can take GPUs from running containers. systemd reads a new unit by itself."""
    write_atomically(paths.MIG_UNIT, TEXT)
    link_atomically(_ENABLED, str(paths.MIG_UNIT))


def start() -> None:
    outcome = run_tool("systemctl", "start", _NAME, timeout=_SECONDS + 30)
    if not outcome.ok:
        message = f"`systemctl start {_NAME}` {outcome.describe()}."
        raise Failure(Problem("service_failed", message, f"See `journalctl -u {_NAME}`."))


def remove() -> None:
    if _systemd_runs():
        run_tool("systemctl", "stop", _NAME)
    _ENABLED.unlink(missing_ok=True)
    paths.MIG_UNIT.unlink(missing_ok=True)


def _systemd_runs() -> bool:
    return Path("/run/systemd/system").is_dir()
