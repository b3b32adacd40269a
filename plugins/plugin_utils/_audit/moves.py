"""Follows a card that has moved from one node to another."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...module_utils._gpu.gates import BUS
from .model import NOTE, Finding, Gpu, Node


def follow_moves(nodes: Sequence[Node]) -> None:
    """Gives each card the history that its earlier nodes have of it."""
    present = {gpu.uuid: (node, gpu) for node in nodes for gpu in node.gpus if gpu.uuid and gpu.gates[BUS]}
    for node in nodes:
        gone = {gpu.uuid: gpu.history for gpu in node.gpus if gpu.uuid and not gpu.gates[BUS]}
        for uuid, history in {**node.former_gpus, **gone}.items():
            new_node, gpu = present.get(uuid, (node, None))
            if gpu and new_node is not node:
                earlier = [replace(event, host=node.host) for event in history]
                gpu.history = sorted([*earlier, *gpu.history], key=lambda event: event.at)
                gpu.earlier_hosts.append(node.host)
                new_node.findings.append(_moved(gpu, node.host, new_node.host))
                node.findings += [_moved(gpu, node.host, new_node.host)] if uuid in gone else []


def _moved(gpu: Gpu, old: str, new: str) -> Finding:
    message = f"GPU {gpu.serial or gpu.uuid} has moved from {old} to {new}."
    return Finding(
        NOTE, "gpu_moved", message, f"If {old} still misses it, run gpu_online for it there, which forgets it."
    )
