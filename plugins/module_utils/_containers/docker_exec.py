"""The Docker wrapper's side of gpu-enter: runs a session's command in its job's container.

A session cannot reach Docker, but it can have the starter run `docker exec` on three files of its choice. The starter
loses the exit status, and older releases run nothing but a shell. So gpu-enter gives it a socket as the input, and
talks to the wrapper through that. The starter still chooses the container, and the command gets no options of Docker's.
"""

from __future__ import annotations

import os
import signal
import socket
import subprocess
import threading

# No session has a socket of this type as its input by chance.
CHANNEL_TYPE = socket.SOCK_SEQPACKET
READY, RESIZED = b"ready", b"resized"
LONGEST_MESSAGE = 1 << 20
# Docker's own status and words for a missing command differ between its releases.
_AS_A_SHELL_WOULD = ("/bin/sh", "-c", 'exec "$@"', "gpu-enter")


def channel_on_input() -> socket.socket | None:
    """None for HTCondor's own sessions."""
    try:
        channel = socket.socket(fileno=os.dup(0))
    except OSError:
        return None
    return channel if channel.type == CHANNEL_TYPE else None


def serve(channel: socket.socket, docker: str, container: str) -> None:
    """Takes the command's words with its three streams, and answers with its exit status."""
    channel.send(READY)
    words, streams, _flags, _address = socket.recv_fds(channel, LONGEST_MESSAGE, 3)
    if len(streams) != 3:
        return
    stdin, stdout, stderr = streams
    terminal = ["--tty"] if os.isatty(stdin) and os.isatty(stdout) else []
    asked = os.fsdecode(words).split("\0")
    command = [docker, "exec", "--interactive", *terminal, container, *_AS_A_SHELL_WOULD, *asked]
    with subprocess.Popen(command, stdin=stdin, stdout=stdout, stderr=stderr) as client:
        threading.Thread(target=_follow_session, args=(channel, client), daemon=True).start()
        status = client.wait()
    channel.send(str(status if status >= 0 else 128 - status).encode())


def _follow_session(channel: socket.socket, client: subprocess.Popen[bytes]) -> None:
    while channel.recv(len(RESIZED)):
        client.send_signal(signal.SIGWINCH)
    client.terminate()
