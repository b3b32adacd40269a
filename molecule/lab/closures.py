"""Watches when nodes are closed to new jobs."""

from __future__ import annotations

from collections.abc import Sequence

from .node import Node

# On the node, so that no moment is missed. The nodes share one clock.
_WATCHER = """
import os, time
was = False
while True:
    if os.path.exists("/etc/condor/gpufleet/cordon.conf") != was:
        was = not was
        print(time.time(), 1 if was else -1, flush=True)
    time.sleep(0.1)
"""
_UNIT = "[Service]\nExecStart=python3 /opt/watcher.py\nStandardOutput=append:/var/log/closures\n"


class Closures:
    """When each node was closed and reopened, since this was made."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.nodes = nodes
        for node in nodes:
            node.write("/opt/watcher.py", _WATCHER)
            node.write("/etc/systemd/system/watcher.service", _UNIT)
            node.run(
                "systemctl add-wants multi-user.target watcher && : > /var/log/closures && systemctl restart watcher"
            )

    def events(self) -> list[tuple[float, int, str]]:
        lines = [
            (line.split(), node.name) for node in self.nodes for line in node.read("/var/log/closures").splitlines()
        ]
        return sorted((float(at), int(step), name) for (at, step), name in lines)

    def nodes_closed(self) -> list[str]:
        return list(dict.fromkeys(name for _at, _step, name in self.events()))

    def most_at_once(self) -> int:
        closed: set[str] = set()
        most = 0
        for _at, step, name in self.events():
            closed = closed | {name} if step > 0 else closed - {name}
            most = max(most, len(closed))
        return most
