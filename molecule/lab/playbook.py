"""Runs ansible-playbook against the lab."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import host, paths

_RECAP_LINE = re.compile(r"^(\S+)\s+: (ok=.*)$", re.MULTILINE)


@dataclass(frozen=True)
class Recap:
    ok: int
    changed: int
    unreachable: int
    failed: int
    skipped: int
    rescued: int
    ignored: int


@dataclass(frozen=True)
class PlaybookRun:
    rc: int
    output: str  # both streams
    recap: dict[str, Recap]  # by host

    def remote_calls(self, name: str) -> int:
        """The commands that Ansible ran on that host, if the run had a verbosity of 3."""
        return len(re.findall(rf"^<{re.escape(name)}> SSH: EXEC ", self.output, re.MULTILINE))


def run(  # noqa: PLR0913  (they are ansible-playbook's options)
    playbook: str | Path,
    *,
    hosts: str | None = None,
    limit: str | None = None,
    extra_vars: Mapping[str, Any] | None = None,
    check: bool = False,
    diff: bool = False,
    verbosity: int = 0,
    echo: bool = False,
    env: Mapping[str, str] | None = None,
    host_vars: Mapping[str, Mapping[str, Any]] | None = None,
    watch: Callable[[str], object] | None = None,
    ansible: Path = Path(sys.executable).parent,
    inventory: Path | None = None,
) -> PlaybookRun:
    """Runs one of the collection's playbooks by name, or any by Path. A failed run is returned, not raised.

    `hosts` are the whole fleet to this run. With `limit`, it counts the closed and failed nodes outside it.
    `watch` gets each line of output. If it returns true, the controller is killed on the spot.
    `ansible` is the folder with Ansible's commands. `inventory` is read as well as the lab's.
    """
    target = str(playbook) if isinstance(playbook, Path) else f"gpufleet.htcondor.{playbook}"
    command = [str(ansible / "ansible-playbook"), target, f"--inventory={paths.INVENTORY}"]
    command += [f"--inventory={inventory}"] * bool(inventory)
    command += [f"--limit={limit}"] * bool(limit) + ["--check"] * check + ["--diff"] * diff + ["-v"] * verbosity
    # In a file, because Ansible prints its command line at high verbosity, secrets and all.
    with tempfile.TemporaryDirectory() as folder:
        variables, overrides = Path(folder, "variables.json"), Path(folder, "hosts.json")
        variables.write_text(json.dumps({**({"gpufleet_hosts": hosts} if hosts else {}), **(extra_vars or {})}))
        overrides.write_text(json.dumps({"all": {"hosts": dict(host_vars or {})}}))
        command += [f"--extra-vars=@{variables}"] + [f"--inventory={overrides}"] * bool(host_vars)
        rc, output = _capture(command, {**environment(), **(env or {})}, echo, watch)
    return PlaybookRun(rc, output, _read_recap(output))


def environment() -> dict[str, str]:
    """The same whether or not Molecule, with Ansible settings of its own, is the caller."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
    return {
        **inherited,
        "ANSIBLE_CALLBACK_PLUGINS": str(paths.SOURCE / "callbacks"),
        "ANSIBLE_COLLECTIONS_PATH": str(paths.COLLECTIONS),
        "ANSIBLE_FORKS": "20",
        "ANSIBLE_NOCOLOR": "1",
        "GPUFLEET_LAB_PAYLOADS": str(_payloads()),
        "LC_ALL": "C.UTF-8",
        "PYTHONUNBUFFERED": "1",
        "PYTHONWARNINGS": "ignore:DSA is deprecated",  # ansible-core 2.19 with a recent cryptography
    }


def _payloads() -> Path:
    """Where runs share the modules that they have packed. An edit of any plugin starts a new folder."""
    sources = sorted((paths.COLLECTIONS / "ansible_collections/gpufleet/htcondor/plugins").rglob("*.py"))
    dates = [sys.executable, *(f"{source} {source.stat().st_mtime_ns}" for source in sources)]
    return paths.DISKS / "payloads" / hashlib.sha256("\n".join(dates).encode()).hexdigest()


def _capture(
    command: list[str], env: Mapping[str, str], echo: bool, watch: Callable[[str], object] | None
) -> tuple[int, str]:
    lines = []
    with subprocess.Popen(
        command, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
    ) as process:
        try:
            for line in process.stdout or ():
                lines.append(line)
                if echo:
                    print(line, end="", flush=True)
                if watch and watch(line):
                    _kill_tree(process.pid)
                    break
        except BaseException:
            process.terminate()
            raise
    return process.returncode, "".join(lines)


def _kill_tree(pid: int) -> None:
    """Ansible's workers leave its process group. Stopped first, a process starts no more children."""
    with contextlib.suppress(OSError):
        os.kill(pid, signal.SIGSTOP)
        for child in host.run("ps", "-e", "-o", "ppid=,pid=").splitlines():
            parent, child_pid = map(int, child.split())
            if parent == pid:
                _kill_tree(child_pid)
        os.kill(pid, signal.SIGKILL)


def _read_recap(output: str) -> dict[str, Recap]:
    return {
        name: Recap(**{key: int(count) for key, count in re.findall(r"(\w+)=(\d+)", counts)})
        for name, counts in _RECAP_LINE.findall(output.rpartition("PLAY RECAP")[2])
    }
