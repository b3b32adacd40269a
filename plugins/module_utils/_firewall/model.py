"""What a firewall must offer, and the verdict of its rules on HTCondor's ports."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from .._system.errors import Failure, Problem
from .._system.process import run_system

# A port is closed by default, and denied by a rule that the site wrote.
OPEN, CLOSED, DENIED = "open", "closed", "denied"


@dataclass(frozen=True)
class Route:
    """How the pool's connections arrive. The peer is the central manager, which stands in for the access points."""

    address: str
    interface: str | None
    peer: str | None


@dataclass(frozen=True)
class Opening:
    """TCP ports, such as 9618 or 9600-9700, in firewalld's zone or on ufw's interface. No place is every interface."""

    firewall: str
    place: str | None
    ports: str
    permanent: bool


@dataclass(frozen=True)
class Rule:
    """No ports are all ports, and no sources all sources."""

    allows: bool
    ports: Sequence[str] | None = None
    sources: Sequence[str] | None = None


class Firewall(Protocol):
    name: str

    def is_active(self) -> bool: ...

    def verdicts(self, route: Route, ports: str) -> dict[Opening, str]:
        """For each opening that the ports need, whether it is OPEN, CLOSED or DENIED."""

    def opening_command(self, opening: Opening) -> list[str]: ...

    def close(self, opening: Opening) -> None:
        """Also while the firewall is off, and if the rule is gone."""


def verdict(rules: Iterable[Rule], ports: str, peer: str | None) -> str:
    """The first rule that fits decides. One that opens these ports to some hosts only is the site's choice."""
    for rule in rules:
        fits_ports = rule.ports is None or any(covers(listed, ports) for listed in rule.ports)
        fits_peer = rule.sources is None or includes(rule.sources, peer)
        if fits_ports and (fits_peer or (rule.allows and rule.ports is not None)):
            return OPEN if rule.allows else DENIED
    return CLOSED


def covers(listed: str, ports: str) -> bool:
    outer, inner = (list(map(int, re.findall(r"\d+", text))) for text in (listed, ports))
    return bool(outer) and outer[0] <= inner[0] and inner[-1] <= outer[-1]


def includes(networks: Iterable[str], address: str | None) -> bool:
    return any(_includes(network, address) for network in networks) if address else False


def ask(*argv: str) -> str:
    outcome = run_system(*argv)
    if not outcome.ok:
        message = f"The firewall command `{' '.join(argv)}` {outcome.describe()}."
        raise Failure(Problem("firewall_failed", message, "Run it as root to see why, then run the playbook again."))
    return outcome.stdout


def _includes(network: str, address: str) -> bool:
    try:
        return ipaddress.ip_address(address) in ipaddress.ip_network(network, strict=False)
    except ValueError:
        # Such as a MAC address.
        return False
