"""The audit in a few lines for the terminal."""

from __future__ import annotations

from ...module_utils._gpu.gates import TESTED
from .model import NODE_STATES, NOTE, Audit, Cause, Stage, Suggestion

_GATE_NAMES = ("on the bus", "driver answers", "discovered", "advertised", "self-tested")
_MOST_CAUSES = 12
_MOST_NAMED = 3


def headline(audit: Audit) -> str:
    """Holds no text from nodes, so it is safe wherever it is passed on."""
    totals = audit.totals
    gpus = f"{totals['gpus_advertised']} of {_count(totals['gpus'], 'GPU')} advertised, {totals['gpus_lost']} lost"
    return f"{gpus}. {_hosts(audit)}."


def _hosts(audit: Audit) -> str:
    states = [(audit.totals[f"hosts_{state}"], state.replace("no_gpu", "without GPU")) for state in NODE_STATES]
    return f"{_count(audit.totals['hosts'], 'host')}: {_listed(states)}"


def summarise(audit: Audit) -> list[str]:
    totals = audit.totals
    lines = [
        _hosts(audit),
        f"{_count(totals['gpus'], 'GPU')} on the hosts that answered",
        *(_stage(name, stage) for name, stage in zip(_GATE_NAMES, audit.funnel)),
    ]
    causes = [cause for cause in audit.causes if cause.gpus or cause.example.severity != NOTE]
    lines += map(_cause, causes[:_MOST_CAUSES])
    if len(causes) > _MOST_CAUSES:
        lines.append(f"and {_count(len(causes) - _MOST_CAUSES, 'more cause')}")
    for name, tally in audit.versions.items():
        if len(tally) > 1:
            lines.append(f"{name} versions differ: {_few([f'{version} on {n}' for version, n in tally.items()])}")
    if totals["hosts_reboot_pending"]:
        lines.append(f"reboot pending: {_few([node.host for node in audit.nodes if node.reboot_pending])}")
    if totals["hosts_closed"]:
        lines.append(f"closed to new jobs: {_few([node.host for node in audit.nodes if node.closed])}")
    for suggestion in audit.suggestions[:_MOST_NAMED]:
        lines += _suggestion(suggestion)
    if len(audit.suggestions) > _MOST_NAMED:
        lines.append(f"and {_count(len(audit.suggestions) - _MOST_NAMED, 'more suggestion')}")
    return lines


def _suggestion(suggestion: Suggestion) -> list[str]:
    variables = suggestion.variables.splitlines() or ["no variable is needed"]
    left = [f"not expressed: {_few(suggestion.not_expressed)}"] if suggestion.not_expressed else []
    noticed = [f"jobs will notice: {line}" for line in suggestion.jobs_will_notice]
    return [f"to adopt {_few(suggestion.hosts)}:", *(f"  {line}" for line in [*variables, *left, *noticed])]


def _stage(name: str, stage: Stage) -> str:
    unknown = "not tested" if stage.gate == TESTED else "unknown"
    gaps = _listed([(stage.lost, "lost"), (stage.explained, "on purpose"), (stage.unknown, unknown)])
    return f"  {name:<15}{stage.passed:>6}  {gaps}".rstrip()


def _cause(cause: Cause) -> str:
    gpus = f"{_count(cause.gpus, 'GPU')} " if cause.gpus else ""
    return f"{cause.example.severity} {cause.example.code}: {gpus}on {_few(cause.hosts)}"


def _listed(counts: list[tuple[int, str]]) -> str:
    return ", ".join(f"{count} {what}" for count, what in counts if count)


def _few(names: list[str]) -> str:
    rest = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + rest


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
