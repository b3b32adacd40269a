"""Runs other programs under a deadline, whatever they do."""

from __future__ import annotations

import contextlib
import os
import pwd
import selectors
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO, cast

MAX_OUTPUT_BYTES = 32 * 1024 * 1024
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_KILL_GRACE_SECONDS = 0.5


@dataclass(frozen=True)
class Outcome:
    """How a program ended. The status is None if it never started or was given up on."""

    status: int | None
    stdout: str = ""
    stderr: str = ""
    timed_out: bool = False
    oversized: bool = False
    most_bytes: int = MAX_OUTPUT_BYTES

    @property
    def ok(self) -> bool:
        return self.status == 0

    @property
    def crashed(self) -> bool:
        return self.status is not None and self.status < 0

    def describe(self) -> str:
        """Completes the sentence "The program ..."."""
        if self.timed_out:
            return "did not finish in time"
        if self.oversized:
            return f"printed more than {self.most_bytes >> 20} MiB"
        if self.status is None:
            return f"could not be started ({self.stderr})"
        if self.status < 0:
            return f"was killed by signal {-self.status} ({signal.strsignal(-self.status)})"
        said = excerpt(self.stderr or self.stdout)
        return f"exited with status {self.status}" + (f" ({said})" if said else "")


def excerpt(text: str, limit: int = 300) -> str:
    """The start of a program's output, as one printable line."""
    line = " ".join("".join(char if char.isprintable() else " " for char in text[: limit * 10]).split())
    return line if len(line) <= limit else line[:limit] + "..."


def run(
    argv: Sequence[str],
    *,
    timeout: float,
    env: Mapping[str, str] | None = None,
    user: str | None = None,
    stdin: bytes = b"",
    most_bytes: int = MAX_OUTPUT_BYTES,
) -> Outcome:
    """Returns by the deadline even if the program is stuck in the kernel, which subprocess.run does not.

    `user` takes effect only for root. `stdin` must fit a pipe's buffer, or be read whole before any output.
    """
    deadline = time.monotonic() + timeout
    try:
        child = subprocess.Popen(  # pylint: disable=consider-using-with
            argv,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            env=env,
            cwd="/" if user else None,
            start_new_session=True,
            **_identity(user),
        )
    except (OSError, KeyError) as error:
        return Outcome(None, stderr=str(error))

    to_child, from_stdout, from_stderr = (cast(BinaryIO, pipe) for pipe in (child.stdin, child.stdout, child.stderr))
    with to_child, contextlib.suppress(BrokenPipeError):
        to_child.write(stdin)
    with from_stdout, from_stderr:
        stdout, stderr = read_until(deadline, from_stdout.fileno(), from_stderr.fileno(), most_bytes=most_bytes)

    oversized = len(stdout) + len(stderr) > most_bytes
    status = _wait(child, 0 if oversized else deadline - time.monotonic())
    if status is None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        _wait(child, _KILL_GRACE_SECONDS)
    return Outcome(
        None if oversized else status,
        stdout.decode(errors="replace"),
        stderr.decode(errors="replace"),
        timed_out=status is None and not oversized,
        oversized=oversized,
        most_bytes=most_bytes,
    )


def run_system(*argv: str, timeout: float = 60) -> Outcome:
    """Runs one of the system's own tools, in English and with nothing from the caller's environment."""
    return run(argv, timeout=timeout, env={"PATH": SYSTEM_PATH, "LC_ALL": "C"})


def read_until(deadline: float, *descriptors: int, most_bytes: int = MAX_OUTPUT_BYTES) -> list[bytes]:
    """Reads pipes until they close, the monotonic deadline passes or `most_bytes` is exceeded."""
    received = {descriptor: bytearray() for descriptor in descriptors}
    with selectors.DefaultSelector() as selector:
        for descriptor in descriptors:
            selector.register(descriptor, selectors.EVENT_READ)
        while selector.get_map() and sum(map(len, received.values())) <= most_bytes:
            remaining = deadline - time.monotonic()
            if remaining <= 0:
                break
            for key, _events in selector.select(remaining):
                chunk = os.read(key.fd, 1 << 16)
                received[key.fd] += chunk
                if not chunk:
                    selector.unregister(key.fd)
    return [bytes(received[descriptor]) for descriptor in descriptors]


def _wait(child: subprocess.Popen[bytes], seconds: float) -> int | None:
    try:
        return child.wait(max(seconds, 0))
    except subprocess.TimeoutExpired:
        return None


def _identity(user: str | None) -> dict[str, Any]:
    if user is None or os.getuid() != 0:
        return {}
    account = pwd.getpwnam(user)
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": os.getgrouplist(user, account.pw_gid)}
