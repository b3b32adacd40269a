"""Adds the nodes up."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from ...module_utils._gpu.gates import GATES, TESTED
from .model import (
    EXPLAINED,
    FORMAT_VERSION,
    LOST,
    NODE_STATES,
    NOTE,
    OK,
    SEVERITIES,
    UNKNOWN,
    UNREACHABLE,
    Audit,
    Cause,
    Finding,
    Gpu,
    Node,
    Stage,
    Suggestion,
)
from .moves import follow_moves


def add_up(unordered: Iterable[Node], generated_at: str) -> Audit:
    nodes = sorted(unordered, key=lambda node: (NODE_STATES.index(node.state), _natural(node.host)))
    follow_moves(nodes)
    gpus = [gpu for node in nodes for gpu in node.gpus]
    funnel = _funnel(gpus)
    steps = sorted({name for node in nodes for name in node.steps})
    versions = {
        "driver": _tally(node.driver_version for node in nodes),
        "htcondor": _tally(node.htcondor_version for node in nodes),
        **{f"step {name}": _tally(node.steps.get(name) for node in nodes) for name in steps},
    }
    totals = _totals(nodes, gpus, funnel)
    return Audit(FORMAT_VERSION, generated_at, totals, funnel, _causes(nodes), versions, nodes, _suggestions(nodes))


def _funnel(gpus: Sequence[Gpu]) -> list[Stage]:
    stopped = Counter((gpu.stopped_at, gpu.state) for gpu in gpus)
    stopped[TESTED, UNKNOWN] = sum(gpu.state == OK and gpu.gates[TESTED] is None for gpu in gpus)
    stages, remaining = [], len(gpus)
    for gate in GATES:
        lost, explained, unknown = (stopped[gate, state] for state in (LOST, EXPLAINED, UNKNOWN))
        remaining -= lost + explained + unknown
        stages.append(Stage(gate, remaining, lost, explained, unknown))
    return stages


def _totals(nodes: Sequence[Node], gpus: Sequence[Gpu], funnel: Sequence[Stage]) -> dict[str, int]:
    node_states, gpu_states = Counter(node.state for node in nodes), Counter(gpu.state for gpu in gpus)
    return {
        "hosts": len(nodes),
        **{f"hosts_{state}": node_states[state] for state in NODE_STATES},
        "hosts_closed": sum(node.closed for node in nodes),
        "hosts_reboot_pending": sum(node.reboot_pending for node in nodes),
        "gpus": len(gpus),
        **{f"gpus_{stage.gate}": stage.passed for stage in funnel},
        **{f"gpus_{state}": gpu_states[state] for state in (LOST, EXPLAINED, UNKNOWN)},
        "gpus_offline": sum(gpu.offline for gpu in gpus),
        "gpus_on_unreachable_hosts": sum(node.expected or 0 for node in nodes if node.state == UNREACHABLE),
        "advertised_ids": sum(node.advertised_ids for node in nodes),
        "findings": sum(finding.severity != NOTE for node in nodes for finding in node.findings),
    }


def _causes(nodes: Sequence[Node]) -> list[Cause]:
    """Worst first, then by the GPUs that each keeps from the pool."""
    examples: dict[tuple[str, str], Finding] = {}
    hosts: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    gpus: Counter[tuple[str, str]] = Counter()
    for node in nodes:
        gpus.update((gpu.cause.severity, gpu.cause.code) for gpu in node.gpus if gpu.cause)
        if node.state == UNREACHABLE:
            gpus[node.findings[0].severity, node.findings[0].code] += node.expected or 0
        for finding in node.findings:
            examples.setdefault((finding.severity, finding.code), finding)
            hosts[finding.severity, finding.code][node.host] = None
    order = sorted(examples, key=lambda key: (SEVERITIES.index(key[0]), -gpus[key], -len(hosts[key]), key))
    return [Cause(examples[key], gpus[key], list(hosts[key])) for key in order]


def _suggestions(nodes: Sequence[Node]) -> list[Suggestion]:
    """The most common first."""
    hosts: dict[str, list[str]] = defaultdict(list)
    left: dict[str, set[str]] = defaultdict(set)
    noticed: dict[str, dict[str, None]] = defaultdict(dict)
    for node in nodes:
        if node.adoption:
            noticed[node.adoption.variables].update(dict.fromkeys(node.adoption.jobs_will_notice))
            hosts[node.adoption.variables].append(node.host)
            left[node.adoption.variables].update(remark.setting or "slots" for remark in node.adoption.not_expressed)
    order = sorted(hosts, key=lambda variables: (-len(hosts[variables]), variables))
    return [
        Suggestion(variables, sorted(hosts[variables], key=_natural), sorted(left[variables]), [*noticed[variables]])
        for variables in order
    ]


def _tally(versions: Iterable[str | None]) -> dict[str, int]:
    return dict(Counter(version for version in versions if version).most_common())


def _natural(host: str) -> str:
    """Puts gpu9 before gpu10."""
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(12), host)
