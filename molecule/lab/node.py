"""One machine of a running lab, reached over SSH."""

from __future__ import annotations

import json
import re
import shlex
import subprocess
from dataclasses import dataclass
from typing import Any

from . import host, layers, machine, spec, ssh


@dataclass(frozen=True)
class Result:
    rc: int
    stdout: str
    stderr: str


def as_user(script: str, user: str) -> str:
    """The command that root runs to run shell text as a user, in that user's home if there is one."""
    return shlex.join(["runuser", "-u", user, "--", "bash", "-c", f"cd 2>/dev/null || cd /\n{script}"])


@dataclass(frozen=True)
class Node:
    name: str

    def run(
        self, script: str, *, user: str = "root", check: bool = True, stdin: str = "", timeout: float = 300
    ) -> Result:
        """Runs Bash text. With `check`, a failure raises LabError with all that the script said."""
        command = ssh.command(self.name, script if user == "root" else as_user(script, user))
        try:
            done = subprocess.run(command, input=stdin.encode(), capture_output=True, timeout=timeout, check=False)
        except subprocess.TimeoutExpired as error:
            raise host.LabError(f"{self.name}: `{script}` took over {timeout:g} s.") from error
        # Decoded here, because text mode would translate CRLF.
        result = Result(done.returncode, done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace"))
        if check and result.rc != 0:
            raise host.LabError(f"{self.name}: `{script}` exited with {result.rc}:\n{result.stdout}{result.stderr}")
        return result

    @property
    def htcondor(self) -> tuple[int, ...]:
        """The version that is installed now, such as (25, 14, 1)."""
        return tuple(map(int, re.findall(r"\d+", self.run("condor_version").stdout)[:3]))

    def read(self, path: str) -> str:
        return self.run(f"cat -- {shlex.quote(path)}").stdout

    def write(self, path: str, text: str, *, mode: int = 0o644, user: str = "root") -> None:
        """Makes missing folders too."""
        self.run(f"install -D -m {mode:o} <(cat) {shlex.quote(path)}", user=user, stdin=text)

    def exists(self, path: str) -> bool:
        return self.run(f"if test -e {shlex.quote(path)}; then echo yes; fi").stdout == "yes\n"

    def set_hardware(self, description: dict[str, Any]) -> None:
        """Changes the emulated GPUs at once. The change outlives a reboot, but not a reset."""
        self.write(layers.HARDWARE_DESCRIPTION, json.dumps(spec.describe_hardware(self.name, description)))
        self.run(
            "if test -e /opt/lab/kernel_tools.py; then python3 -B /opt/lab/kernel_tools.py refresh; "
            f"else python3 /opt/lab/hardware.py {layers.HARDWARE_DESCRIPTION}; fi"
        )

    def stop_health_check(self) -> None:
        """For a node whose tests are over. At the lab's short period, the check takes a tenth of a core."""
        self.run("systemctl stop 'gpufleet-health@*.timer'", check=False)

    def reboot(self) -> None:
        """Reboots cleanly, and returns once the node is back."""
        before = self.boot_id()
        self.run("systemctl reboot", check=False)  # the connection may go first
        host.wait_for(lambda: self.boot_id() not in ("", before), f"{self.name} to reboot")
        self.wait_until_booted()

    def wait_until_booted(self) -> None:
        """A failed unit is the node's own business, unless it is one of the lab's."""
        try:
            host.wait_for(self.boot_id, f"{self.name} to boot")
        except host.LabError as error:
            raise host.LabError(f"{error}\n{machine.boot_log(self.name).read_text()}") from None
        self.run("systemctl is-system-running --wait", check=False)
        if self.run("systemctl list-units --failed --no-legend 'lab-*'").stdout:
            raise host.LabError(f"{self.name} booted badly:\n" + self.run("journalctl -b -u 'lab-*'").stdout)

    def wait_until_advertised(self, daemon: str = "startd", timeout: float = 120) -> None:
        query = f"condor_status -{daemon} -constraint 'Machine == \"{self.name}\"' -af Name"
        manager = Node(spec.CENTRAL_MANAGER)
        host.wait_for(lambda: manager.run(query, check=False).stdout, f"{self.name}'s {daemon} ad", timeout)

    def boot_id(self) -> str:
        return self.run("cat /proc/sys/kernel/random/boot_id", check=False).stdout
