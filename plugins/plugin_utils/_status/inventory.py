"""What the inventory plugin makes of the collector's nodes: names, variables and groups."""

from __future__ import annotations

import os
import re
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ...module_utils._condor.classad import Ad
from ...module_utils._pool import query
from ...module_utils._pool.nodes import by_machine, describe_node
from ...module_utils._protocol.pool import PoolNode
from ...module_utils._system.errors import Failure
from ...module_utils._system.process import run
from .fleet import add_up

# Anyone who can advertise chooses this text, and ssh gets it as an argument.
_HOST_NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,252}"


class Source(NamedTuple):
    """The plugin's options of the same names."""

    pool: str | None
    remote_shell: Sequence[str]
    constraint: str | None
    attributes: Sequence[str]


def list_hosts(source: Source) -> list[dict[str, Any]]:
    """The variables of each GPU node. Raises Failure."""
    command = query.command(None, source.pool, source.constraint, source.attributes)
    # A shell's own words, as in `remote_shell: ssh ap1`.
    shell = shlex.split(source.remote_shell[0]) if len(source.remote_shell) == 1 else source.remote_shell
    argv = [*shell, shlex.join(command)] if shell else command
    answer = run(argv, timeout=query.SECONDS, env=dict(os.environ), most_bytes=query.MOST_BYTES)
    machines = by_machine(query.read_answer(answer, f"`{shlex.join(shell)}`" if shell else "the controller"))
    nodes = ((describe_node(name, ads), ads[0]) for name, ads in machines.items())
    listed = [_variables(node, ad, source.attributes) for node, ad in nodes if node.is_gpu_node]
    if not listed:
        raise Failure(query.lists_nothing("GPU node"))
    return listed


def _variables(node: PoolNode, ad: Ad, attributes: Sequence[str]) -> dict[str, Any]:
    return {
        "pool_machine": node.name,
        "pool_address": node.address,
        "pool_models": sorted(node.gpus),
        "pool_gpus": vars(add_up(node.gpus.values())),
        "pool_driver": node.driver,
        "pool_htcondor": node.htcondor,
        "pool_closed_reason": node.closed.reason if node.closed else None,
        "pool_failure": node.failure,
        "pool_gpus_out": [vars(gpu) for gpu in node.out],
        "pool_ad": {name: ad[name] for name in attributes if name in ad},
    }


def host_names(machines: Sequence[str], short: bool) -> dict[str, str]:
    """By machine. Two machines with one short name keep their domains."""
    valid = [machine for machine in machines if re.fullmatch(_HOST_NAME, machine)]
    shortened = {machine: machine.partition(".")[0] if short else machine for machine in valid}
    uses = Counter(shortened.values())
    return {machine: name if uses[name] == 1 else machine for machine, name in shortened.items()}


def groups_of(variables: Mapping[str, Any]) -> list[str]:
    flags = {"closed": "pool_closed_reason", "failed": "pool_failure", "gpu_out": "pool_gpus_out"}
    groups = ["gpu_nodes", *(group for group, variable in flags.items() if variables[variable])]
    groups += [
        *(f"model_{model}" for model in variables["pool_models"]),
        f"driver_{variables['pool_driver'] or 'unknown'}",
    ]
    return ["pool_" + re.sub(r"[^a-z0-9]+", "_", group.lower()).strip("_") for group in groups]
