"""Asks the collector from a host of the pool, and describes every machine that it lists."""

from __future__ import annotations

import socket

from .._condor import tools
from .._condor.config import read_config
from .._condor.startd import ask_pool
from .._protocol.pool import PoolNode
from .._system.errors import Failure
from . import query
from .nodes import by_machine, describe_node
from .refusals import start_refusals


def survey_pool(idle_after: int) -> list[PoolNode]:
    """Raises Failure."""
    asker = socket.gethostname()
    if not tools.is_installed():
        raise Failure(query.no_tools(asker))
    answer = ask_pool(read_config(), *query.command(idle_after), timeout=query.SECONDS, most_bytes=query.MOST_BYTES)
    machines = by_machine(query.read_answer(answer, asker))
    nodes = [describe_node(name, ads, idle_after) for name, ads in machines.items()]
    refusals = start_refusals({node.name: machines[node.name] for node in nodes if _seems_ready(node)})
    for node in nodes:
        node.refusal = node.refusal or refusals.get(node.name)
    return nodes


def _seems_ready(node: PoolNode) -> bool:
    """START may well be false on a full node, through the load of its own jobs."""
    return not node.closed and not node.refusal and any(counts.free for counts in node.gpus.values())
