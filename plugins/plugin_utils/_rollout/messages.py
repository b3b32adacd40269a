"""Groups what the nodes have to say at the end of a run, so that a thousand alike take one line."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from .names import name_list
from .standing import FAILED, Standing

_PROBLEM = re.compile(r"(?P<head>(Warning: |Note: )?\[\w+\]) (?P<message>.*) (?P<remedy>Remedy: .*)", re.DOTALL)
# Failures are never cut. A node with a warning, or with something owed, has printed that itself too.
_MOST_PLAIN_LINES = 8
_MOST_WARNINGS_OF_A_KIND = 5
_MOST_NAMED = 10

# Hosts by message.
Speakers = dict[str, list[str]]


def grouped_messages(standings: Mapping[str, Standing]) -> list[str]:
    """Plain lines first, then warnings and then failures, each kind with its remedy once."""
    plain: Speakers = {}
    warnings: dict[tuple[str, str], Speakers] = {}
    failures: dict[tuple[str, str], Speakers] = {}
    for host, standing in standings.items():
        for line in standing.says:
            problem = _PROBLEM.fullmatch(line)
            kind, message = ((problem["head"], problem["remedy"]), problem["message"]) if problem else (("", ""), line)
            kinds = failures if standing.outcome == FAILED else warnings if problem else None
            (plain if kinds is None else kinds.setdefault(kind, {})).setdefault(message, []).append(host)
    return [
        *_lines(plain, "", _MOST_PLAIN_LINES),
        *(line for kind, said in warnings.items() for line in _with_remedy(kind, said, _MOST_WARNINGS_OF_A_KIND)),
        *(line for kind, said in failures.items() for line in _with_remedy(kind, said, len(said))),
    ]


def by_hosts(said: Mapping[str, Sequence[str]]) -> list[str]:
    """Each message once, after the hosts that share it."""
    speakers: Speakers = {}
    for host, lines in said.items():
        for line in lines:
            speakers.setdefault(line, []).append(host)
    return _lines(speakers, "", len(speakers))


def _with_remedy(kind: tuple[str, str], speakers: Speakers, most: int) -> list[str]:
    head, remedy = kind
    return [*_lines(speakers, f"{head} " if head else "", most), *([f"  {remedy}"] if remedy else [])]


def _lines(speakers: Speakers, head: str, most: int) -> list[str]:
    commonest = sorted(speakers.items(), key=lambda item: -len(item[1]))
    lines = [f"{name_list(hosts, _MOST_NAMED)}: {head}{message}" for message, hosts in commonest[:most]]
    rest = list(dict.fromkeys(host for _message, hosts in commonest[most:] for host in hosts))
    return lines + ([f"{name_list(rest, _MOST_NAMED)}: {head}More of the same kind."] if rest else [])
