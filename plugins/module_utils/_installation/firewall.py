"""Whether the node's firewall lets the pool reach HTCondor. Opens the ports, and closes what it has opened."""

from __future__ import annotations

import dataclasses
import os
import re
import shlex
from typing import Any

from .._condor.config import Config, read_config
from .._condor.ports import collector_address, inbound_ports
from .._firewall.firewalld import Firewalld
from .._firewall.model import CLOSED, DENIED, OPEN, Firewall, Opening, Route, ask
from .._firewall.ufw import Ufw
from .._maintenance import state
from .._system import originals
from .._system.errors import Failure, Problem
from .._system.process import run_system

_FIREWALLS: dict[str, Firewall] = {firewall.name: firewall for firewall in (Firewalld(), Ufw())}


def observe(central_manager: str) -> list[str]:
    """The openings that `open_ports` would make, in words."""
    return list(dict.fromkeys(map(describe, _to_open(central_manager))))


def open_ports(central_manager: str, check_mode: bool) -> dict[str, Any]:
    with state.locked_unless(check_mode):
        openings = _to_open(central_manager)
        if openings and not check_mode:
            ours = dict.fromkeys([*opened(), *openings])
            originals.note(originals.FIREWALL, opened=list(map(dataclasses.asdict, ours)))
            for opening in openings:
                ask(*_FIREWALLS[opening.firewall].opening_command(opening))
    return {"changed": bool(openings), "diff": {"prepared": "\n".join(map(_command, openings))}}


def opened() -> list[Opening]:
    record = originals.load(originals.FIREWALL)
    return [Opening(**opening) for opening in record["opened"]] if record else []


def close_opened() -> None:
    for opening in opened():
        _FIREWALLS[opening.firewall].close(opening)
    originals.forget(originals.FIREWALL)


def problems(config: Config) -> list[Problem]:
    """Only root can ask a firewall."""
    active = _active() if os.geteuid() == 0 else []
    if not active:
        return []
    if inbound_ports(config) is None:
        message = f"{active[0].name} is on, and HTCondor takes any free port, so no rule can let a schedd claim it."
        remedy = "Use the shared port with a fixed SHARED_PORT_PORT, or set IN_LOWPORT and IN_HIGHPORT."
        return [Problem("firewall_ports_unknown", message, remedy)]
    try:
        verdicts = _verdicts(active, config, _route(config, config.value("COLLECTOR_HOST")))
    except Failure as failure:
        return list(failure.problems)
    shut = [opening for opening, verdict in verdicts.items() if verdict != OPEN]
    if not shut:
        return []
    what = ", ".join(dict.fromkeys(map(describe, shut)))
    remedy = f"Run `{' && '.join(map(_command, shut))}`, or set htcondor_central_manager and let site do it."
    if DENIED in verdicts.values():
        remedy = "One of your firewall rules refuses it. Delete that rule, or put one before it that admits the pool."
    if all(opening.permanent and verdicts.get(_for_now(opening)) == OPEN for opening in shut):
        return [Problem("firewall_not_permanent", f"The next reload or boot closes {what}.", remedy)]
    return [Problem("firewall_closed", f"No schedd can claim the node: {what} is closed.", remedy)]


def describe(opening: Opening) -> str:
    return f"port {opening.ports}/tcp in {opening.firewall}" + (f" ({opening.place})" if opening.place else "")


def _to_open(central_manager: str) -> list[Opening]:
    """A port that the site's own rule refuses is left to the site."""
    active = _active()
    if not active:
        return []
    config = read_config()
    route = _route(config, central_manager)
    if route.peer is None:
        # The site's zone or rule for the pool would go unseen, and the port be opened to everyone.
        return []
    verdicts = _verdicts(active, config, route)
    return [opening for opening, verdict in verdicts.items() if verdict == CLOSED]


def _active() -> list[Firewall]:
    return [firewall for firewall in _FIREWALLS.values() if firewall.is_active()]


def _route(config: Config, collectors: str) -> Route:
    address = config.value("IP_ADDRESS")
    link = re.match(r"\d+: (\S+)", run_system("ip", "-oneline", "address", "show", "to", address).stdout)
    return Route(address, link[1] if link else None, collector_address(collectors, address))


def _verdicts(firewalls: list[Firewall], config: Config, route: Route) -> dict[Opening, str]:
    return {
        opening: verdict
        for firewall in firewalls
        for ports in inbound_ports(config) or ()
        for opening, verdict in firewall.verdicts(route, ports).items()
    }


def _for_now(opening: Opening) -> Opening:
    return dataclasses.replace(opening, permanent=False)


def _command(opening: Opening) -> str:
    return shlex.join(_FIREWALLS[opening.firewall].opening_command(opening))
