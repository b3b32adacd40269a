"""The process that stays behind for a running lab, in the switch's namespace.

It holds the lab's lock, serves the mirror, and removes the lab on SIGTERM or when the lab's owner ends.
"""

from __future__ import annotations

import functools
import shutil
import signal
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from typing import IO

from . import cache, cgroups, host, network, paths, upstream
from .state import Process, State


class _MirrorHandler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # one connection for all of apt's requests
    disable_nagle_algorithm = True


class _UpstreamHandler(_MirrorHandler):
    def translate_path(self, path: str) -> str:
        return super().translate_path(path.replace(upstream.PATH, "/htcondor/", 1))


class _MirrorServer(ThreadingHTTPServer):
    request_queue_size = 128


def start(lock: IO[str]) -> Process | None:
    with paths.MIRROR_LOG.open("w") as log:
        keeper = subprocess.Popen(
            ["nsenter", f"--net={network.SWITCH_NAMESPACE}", sys.executable, "-m", "lab", "keep"],
            cwd=paths.SOURCE.parent,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[lock.fileno()],
            start_new_session=True,
        )
    return Process.find(keeper.pid)


def sweep() -> None:
    """Removes all that a lab makes, however far it got. The caller holds the lock."""
    cgroups.remove()
    network.remove_all()
    host.wait_for(_remove_folders, f"{paths.DISKS} and {paths.RUN} to be removable", timeout=30)


def _remove_folders() -> bool:
    """SSH removes its own sockets meanwhile, and the kernel takes a moment to let go of a node's disk."""
    for folder in (paths.DISKS, paths.RUN):
        shutil.rmtree(folder, ignore_errors=True)
    return not paths.DISKS.exists() and not paths.RUN.exists()


def keep() -> None:
    stop_signals = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP}
    signal.pthread_sigmask(signal.SIG_BLOCK, stop_signals)
    try:
        plain, secure = _server(80, _MirrorHandler), _server(443, _UpstreamHandler)
        secure.socket = upstream.server_context().wrap_socket(secure.socket, server_side=True)
        for server in (plain, secure):
            threading.Thread(target=server.serve_forever, daemon=True).start()
        while not signal.sigtimedwait(stop_signals, 1) and _is_wanted():
            pass
    finally:
        sweep()


def _server(port: int, handler: type[_MirrorHandler]) -> _MirrorServer:
    return _MirrorServer((network.SWITCH_ADDRESS, port), functools.partial(handler, directory=str(cache.MIRROR)))


def _is_wanted() -> bool:
    state = State.load()
    return state is not None and (state.owner is None or state.owner.is_alive())
