"""firewalld. A rule is added both for now and for good, since a reload would drop the runtime rules of others."""

from __future__ import annotations

import functools
import re
import shutil
from collections.abc import Iterator

from .._system.process import SYSTEM_PATH, run_system
from .model import Opening, Route, Rule, ask, includes, verdict

_CLIENT, _OFFLINE_CLIENT = "firewall-cmd", "firewall-offline-cmd"


class Firewalld:
    name = "firewalld"

    def is_active(self) -> bool:
        """Asks systemd, since the client waits ten seconds for a daemon that is stopped."""
        installed = shutil.which(_CLIENT, path=SYSTEM_PATH) is not None
        return installed and run_system("systemctl", "is-active", "--quiet", "firewalld.service").ok

    def verdicts(self, route: Route, ports: str) -> dict[Opening, str]:
        zone = _zone(route)
        openings = (Opening(self.name, zone, ports, permanent) for permanent in (False, True))
        return {opening: verdict(_rules(opening), ports, route.peer) for opening in openings}

    def opening_command(self, opening: Opening) -> list[str]:
        return _command(opening, f"--add-port={opening.ports}/tcp")

    def close(self, opening: Opening) -> None:
        if self.is_active():
            client = _command(opening)
        elif opening.permanent and shutil.which(_OFFLINE_CLIENT, path=SYSTEM_PATH):
            client = [_OFFLINE_CLIENT, f"--zone={opening.place}"]
        else:
            return
        if run_system(*client, f"--query-port={opening.ports}/tcp").ok:
            ask(*client, f"--remove-port={opening.ports}/tcp")


def _command(opening: Opening, *arguments: str) -> list[str]:
    return [_CLIENT, *["--permanent"] * opening.permanent, f"--zone={opening.place}", *arguments]


def _zone(route: Route) -> str:
    """As firewalld chooses it: by the source, else by the interface, else the default."""
    blocks = re.findall(r"^(\S+).*\n((?:[ \t].*\n)*)", ask(_CLIENT, "--get-active-zones"), re.MULTILINE)
    for zone, block in sorted(blocks):
        if includes(_networks(_words(block, "sources")), route.peer):
            return str(zone)
    by_interface = (zone for zone, block in blocks if route.interface in _words(block, "interfaces"))
    return next(by_interface, None) or ask(_CLIENT, "--get-default-zone").strip()


def _rules(opening: Opening) -> Iterator[Rule]:
    """In firewalld's order. Services cost a call each, so they come last."""
    listing = ask(*_command(opening, "--list-all"))
    rich = filter(None, map(_rich_rule, re.findall(r"^\s*rule .*", listing, re.MULTILINE)))
    yield from (rule for _priority, rule in sorted(rich, key=lambda found: (found[0], found[1].allows)))
    if _words(listing, "target") == ["ACCEPT"] or "tcp" in _words(listing, "protocols"):
        yield Rule(True)
    yield Rule(True, _tcp_ports(listing))
    for service in _words(listing, "services"):
        yield Rule(True, _service_ports(service))


def _rich_rule(text: str) -> tuple[int, Rule] | None:
    """With its priority. None unless it plainly accepts or refuses TCP. A late refusal is only a default."""
    action = re.search(r" (accept|reject|drop)\b", re.sub(r'"[^"]*"', "", text))
    given = dict(re.findall(r'\b(priority|source \w+|service name|port port|protocol)="([^"]*)"', text))
    priority = int(given.get("priority", 0))
    if not action or re.search(r" (NOT|icmp-\w+|source-port) | protocol value=\"(?!tcp)", text):
        return None
    if given.get("protocol", "tcp") != "tcp" or (priority > 0 and action[1] != "accept"):
        return None
    ports = [given["port port"]] if "port port" in given else None
    ports = _service_ports(given["service name"]) if "service name" in given else ports
    sources = [
        f"ipset:{value}" if key == "source ipset" else value for key, value in given.items() if key.startswith("source")
    ]
    return priority, Rule(action[1] == "accept", ports, _networks(sources) if sources else None)


def _networks(sources: list[str]) -> list[str]:
    sets = [source.removeprefix("ipset:") for source in sources if source.startswith("ipset:")]
    return sources + [entry for name in sets for entry in ask(_CLIENT, f"--ipset={name}", "--get-entries").split()]


@functools.cache
def _service_ports(service: str) -> list[str]:
    # The permanent configuration also has the services that no reload has brought in yet.
    return _tcp_ports(run_system(_CLIENT, "--permanent", f"--info-service={service}").stdout)


def _tcp_ports(listing: str) -> list[str]:
    return [port.removesuffix("/tcp") for port in _words(listing, "ports") if port.endswith("/tcp")]


def _words(listing: str, key: str) -> list[str]:
    return " ".join(re.findall(rf"^\s+{key}:(.*)", listing, re.MULTILINE)).split()
