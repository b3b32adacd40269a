"""ufw, whose rules take effect at once and are permanent."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterator
from typing import NamedTuple

from .._system.process import SYSTEM_PATH, run_system
from .model import Opening, Route, Rule, ask, includes, verdict

_ROW = re.compile(r"^(.+?) +(ALLOW|LIMIT|DENY|REJECT) IN +([^#\n]*)", re.MULTILINE)


class _Side(NamedTuple):
    """The To or From of a rule, such as `10.0.0.2 80,9600:9700/tcp (App) on eth0`."""

    network: str | None
    ports: list[str] | None
    protocol: str | None
    interface: str | None
    is_ipv6: bool

    @classmethod
    def of(cls, text: str) -> _Side:
        place, _on, interface = re.sub(r" \(.*\)", "", text).strip().partition(" on ")
        protocol = next(iter(re.findall(r"/([a-z]\w+)", place)), None)
        words = re.sub(r"/[a-z]\w+|Anywhere", "", place).split()
        ports = next((word for word in words if re.fullmatch(r"\d+(:\d+)?(,\d+(:\d+)?)*", word)), None)
        network = next((word for word in words if word != ports), None)
        is_ipv6 = "(v6)" in text or ":" in (network or "")
        return cls(network, ports.split(",") if ports else None, protocol, interface or None, is_ipv6)


class Ufw:
    name = "ufw"

    def is_active(self) -> bool:
        return _is_installed() and "Status: active" in run_system("ufw", "status").stdout

    def verdicts(self, route: Route, ports: str) -> dict[Opening, str]:
        rules = read_rules(ask("ufw", "status", "verbose"), route)
        return {Opening(self.name, route.interface, ports, True): verdict(rules, ports, route.peer)}

    def opening_command(self, opening: Opening) -> list[str]:
        return ["ufw", *_rule(opening), "comment", "gpufleet.htcondor"]

    def close(self, opening: Opening) -> None:
        if _is_installed():
            ask("ufw", "delete", *_rule(opening))


def read_rules(status: str, route: Route) -> Iterator[Rule]:
    """Those of `ufw status verbose` that can apply to TCP on this route."""
    for target, action, source in _ROW.findall(status):
        to, origin = _Side.of(target), _Side.of(source)
        is_other_family = (to.is_ipv6 or origin.is_ipv6) != (":" in route.address)
        is_elsewhere = to.interface not in (None, route.interface) or (
            to.network and not includes([to.network], route.address)
        )
        if not (is_other_family or is_elsewhere or origin.ports or {to.protocol, origin.protocol} - {None, "tcp"}):
            yield Rule(action in ("ALLOW", "LIMIT"), to.ports, [origin.network] if origin.network else None)
    if "allow (incoming)" in status:
        yield Rule(True)


def _rule(opening: Opening) -> list[str]:
    interface = ["on", opening.place] if opening.place else []
    return ["allow", "in", *interface, "to", "any", "port", opening.ports.replace("-", ":"), "proto", "tcp"]


def _is_installed() -> bool:
    return shutil.which("ufw", path=SYSTEM_PATH) is not None
