"""A running lab, for tests, benchmarks and the demo."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from . import lifecycle, machine, paths, playbook, pool
from .host import LabError
from .node import Node
from .spec import CENTRAL_MANAGER
from .state import State


class Lab:
    inventory = paths.INVENTORY
    playbook = staticmethod(playbook.run)
    submit = staticmethod(pool.submit)
    slots = staticmethod(pool.slots)
    remove_all_jobs = staticmethod(pool.remove_all_jobs)

    def __init__(self, state: State) -> None:
        self.token = state.token
        self.pool_password = state.pool_password
        self.cm = Node(CENTRAL_MANAGER)
        self.nodes = [Node(name) for name in state.images if name != CENTRAL_MANAGER]
        self._images = state.images
        self._addresses = state.addresses

    @classmethod
    def attach(cls) -> Lab:
        state = State.load()
        if state is None or not state.token:
            raise LabError("No lab is running. Start one with `labctl up SPEC.yml`.")
        return cls(state)

    @classmethod
    @contextlib.contextmanager
    def start(cls, spec: Path) -> Iterator[Lab]:
        """A lab that ends with the block, or with this process."""
        lifecycle.up(spec, os.getpid())
        try:
            yield cls.attach()
        finally:
            lifecycle.down()

    def node(self, name: str) -> Node:
        if name not in self._images:
            raise LabError(f"The lab has no node {name}. It has {', '.join(self._images)}.")
        return Node(name)

    def reset(self, *nodes: Node | str) -> None:
        """Pulls the plug on nodes, and boots them as they were when the lab started."""
        names = [self.node(node if isinstance(node, str) else node.name).name for node in nodes]
        for name in names:
            machine.power_off(name)
            if CENTRAL_MANAGER not in names:
                pool.forget(name)
            machine.power_on(name, self._images[name])
        for name in names:
            Node(name).wait_until_booted()
        for name in names:
            if not self._images[name].endswith("/bare"):
                Node(name).wait_until_advertised("schedd" if name == CENTRAL_MANAGER else "startd")

    def mirror_requests(self, *nodes: Node) -> list[str]:
        """The web server's log so far, a line a request: from those nodes, or from all."""
        senders = tuple(f"{self._addresses[node.name]} " for node in nodes)
        return [line for line in paths.MIRROR_LOG.read_text().splitlines() if line.startswith(senders or "")]
