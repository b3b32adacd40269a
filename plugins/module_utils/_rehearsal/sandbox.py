"""Runs a throwaway master and startd where they can touch nothing, and says how they fared."""

from __future__ import annotations

import contextlib
import os
import pwd
import shutil
import stat
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .._condor.classad import Ad, format_ad, parse_json_ads
from .._condor.config import Config
from .._condor.tools import DAEMON_USER, environment
from .._system.files import write_atomically
from .._system.process import Outcome, run_system
from . import stand_in_config

SECONDS = 60
# A startd asks itself whether to shut down only when it updates the collector.
_FIRST_UPDATE_SECONDS = 1.5

_WALLS = (
    f"User={DAEMON_USER}",
    "NoNewPrivileges=yes",
    "PrivateNetwork=yes",
    "PrivateDevices=yes",
    "PrivateIPC=yes",
    "PrivateTmp=yes",
    "ProtectSystem=strict",
    "ProtectHome=read-only",
    "ProtectControlGroups=yes",
    "ProtectKernelTunables=yes",
    # A read-only mount does not guard a socket. Those of Docker and systemd are in here.
    "TemporaryFileSystem=/run:ro",
    "LimitCORE=0",
    f"RuntimeMaxSec={SECONDS}",
    "KillSignal=SIGKILL",
    "LogLevelMax=crit",
)

# Prints the slots after a start and a reconfig. What the daemons have logged goes to stderr.
_SCRIPT = r"""
master_program=$1 startd_program=$2 address=$3 master_log=$4 startd_log=$5 linger=$6
trap 'cat "$startd_log" "$master_log" >&2 2>/dev/null' EXIT
lives() { kill -0 "$master" 2>/dev/null && ! grep -Eqs 'STARTD \(pid [0-9]+\) (exited|died)' "$master_log"; }
ask() {
    read -r startd <"$address" || return
    # The tool would go on trying for seconds to reach a startd that has died.
    condor_status -direct "$startd" -json &
    while kill -0 $! 2>/dev/null; do
        lives && sleep 0.02 || return
    done
    wait $!
}

"$master_program" -f >&2 &
master=$!
while [ ! -s "$address" ] && lives; do
    sleep 0.05
done
lives && ask >/dev/null && kill -HUP "$master" "$(cat /tmp/startd.pid)" && sleep "$linger" && ask && lives && exit
# A dying daemon has yet to say why. One that cannot open its log says so only to whoever started it.
sleep 0.3
[ -s "$startd_log" ] || timeout 1 "$startd_program" -f >&2
exit 1
"""


class NoSandboxError(Exception):
    """The node does not allow one."""


@dataclass(frozen=True)
class Trial:
    """`slots` is None if the startd died or never answered."""

    slots: list[Ad] | None
    log: str


def try_out(config: Config, gpus: Ad | None) -> Trial:
    """`gpus` is what the inventory program would print."""
    account = pwd.getpwnam(DAEMON_USER)
    # In memory, so that a full disk is no obstacle.
    with tempfile.TemporaryDirectory(prefix="gpufleet-rehearsal-", dir="/run") as name:
        folder = Path(name)
        os.chown(folder, 0, account.pw_gid)
        folder.chmod(0o750)
        write_atomically(folder / "gpus", format_ad(gpus or {}))
        inventory = None if gpus is None else f"/bin/cat {folder / 'gpus'}"
        more = {"STARTD_ARGS": f"{config.value('STARTD_ARGS')} -pidfile /tmp/startd.pid"}
        write_atomically(folder / "config", stand_in_config.text_for(config, inventory, more))
        write_atomically(folder / "script", _SCRIPT)
        properties = [*_WALLS, f"BindReadOnlyPaths={folder}", *_empty_folders(config, account)]
        places = map(config.value, ("MASTER", "STARTD", "STARTD_ADDRESS_FILE", "MASTER_LOG", "STARTD_LOG"))
        linger = _FIRST_UPDATE_SECONDS if config.from_files(r"DAEMON_SHUTDOWN\w*") else 0
        outcome = run_system(
            *("systemd-run", "--quiet", "--pipe", "--wait", "--collect", f"--unit={folder.name}"),
            *(f"--property={text}" for text in properties),
            *(
                f"--setenv={key}={value}"
                for key, value in {**environment(), "CONDOR_CONFIG": folder / "config"}.items()
            ),
            *("/bin/sh", str(folder / "script"), *(place.replace("$", "$$") for place in places), str(linger)),
            timeout=2 * SECONDS,
        )
    return _trial(outcome)


def _trial(outcome: Outcome) -> Trial:
    # From 200 on, the status is systemd's own.
    if outcome.status is None or 200 <= outcome.status < 255 or outcome.stderr.startswith("Failed to"):
        raise NoSandboxError(f"systemd-run {outcome.describe()}")
    with contextlib.suppress(ValueError):
        if outcome.ok:
            return Trial([ad for ad in parse_json_ads(outcome.stdout) if "SlotID" in ad], outcome.stderr)
    return Trial(None, outcome.stderr)


def _empty_folders(config: Config, account: pwd.struct_passwd) -> list[str]:
    """Each folder in which the real daemons write is replaced by an empty one of the same size."""
    options = f"mode=0755,uid={account.pw_uid},gid={account.pw_gid}"
    return [
        f'TemporaryFileSystem="{folder}:{options},size={max(shutil.disk_usage(folder).free, 1 << 24)}"'
        for folder in written_folders(config, account)
    ]


def written_folders(config: Config, account: pwd.struct_passwd) -> list[Path]:
    """Those that some setting names, or names a file in. One that is missing or forbidden stays so."""
    named = {Path(found.value) for found in config if found.value.startswith("/") and _is_plain(found.value)}
    needed = [Path(config.value(knob)).resolve() for knob in ("BIN", "SBIN", "LIB", "LIBEXEC")]
    folders = {Path(os.path.realpath(path if os.path.isdir(path) else path.parent)) for path in named}
    return sorted(
        folder
        for folder in folders
        if _may_write(folder, account) and not any(folder in (path, *path.parents) for path in needed)
        # The sandbox has its own.
        if folder.parts[1:2] not in (("dev",), ("proc",), ("sys",)) and str(folder) not in ("/tmp", "/var/tmp")
    )


def _is_plain(path: str) -> bool:
    return path.isprintable() and not set(path) & set('"\\:%')


def _may_write(folder: Path, account: pwd.struct_passwd) -> bool:
    try:
        found = folder.stat()
    except OSError:
        return False
    is_member = found.st_gid in os.getgrouplist(account.pw_name, account.pw_gid)
    bit = stat.S_IWUSR if found.st_uid == account.pw_uid else stat.S_IWGRP if is_member else stat.S_IWOTH
    return stat.S_ISDIR(found.st_mode) and bool(found.st_mode & bit)
