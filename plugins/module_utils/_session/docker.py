"""Runs a command in the job's Docker container, with the help of the starter and the Docker wrapper."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import subprocess
from collections.abc import Sequence

from .._containers.docker_exec import CHANNEL_TYPE, LONGEST_MESSAGE, READY, RESIZED
from .._containers.locations import NEXT_DOCKER
from .._system.errors import Failure, Problem
from .job import Job

_SHELL = ("/bin/sh", "-c", "test -x /bin/bash && exec /bin/bash --norc; exec /bin/sh")
_PATIENCE_SECONDS = 30


def run(command: Sequence[str], job: Job) -> int:
    """Returns the status as a shell would."""
    if not os.path.exists(NEXT_DOCKER):
        raise Failure(job.ways_into_docker())
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with _channel_to_wrapper(job) as channel:
        socket.send_fds(channel, [b"\0".join(map(os.fsencode, command or _SHELL))], [0, 1, 2])

        def pass_on_size(_number: int, _frame: object) -> None:
            with contextlib.suppress(OSError):
                channel.send(RESIZED)

        signal.signal(signal.SIGWINCH, pass_on_size)
        return int(_answer(channel))


def _channel_to_wrapper(job: Job) -> socket.socket:
    ours, theirs = socket.socketpair(type=CHANNEL_TYPE)
    with theirs:
        # It hands its streams to the starter, as it does for HTCondor's own sessions.
        messenger = subprocess.Popen(
            [os.path.join(os.environ.get("_CONDOR_BIN", ""), "condor_docker_enter")],
            cwd=job.scratch,
            env={**os.environ, "CONDOR_CONFIG": os.devnull},
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    try:
        ours.settimeout(_PATIENCE_SECONDS)
        if _answer(ours) != READY:
            raise _no_answer()
    finally:
        messenger.kill()
        messenger.wait()
    ours.settimeout(None)
    return ours


def _answer(channel: socket.socket) -> bytes:
    with contextlib.suppress(OSError):
        answer = channel.recv(LONGEST_MESSAGE)
        if answer:
            return answer
    raise _no_answer()


def _no_answer() -> Failure:
    message = "The job's Docker container cannot be entered: the node's Docker wrapper does not answer."
    remedy = "Try again if the job was just starting. Otherwise the administrator runs the site playbook."
    return Failure(Problem("cannot_enter", message, remedy))
