"""Where HTCondor on this machine takes connections, and where it finds its pool."""

from __future__ import annotations

import contextlib
import re
import socket
from pathlib import Path
from urllib.parse import urlsplit

from .._system.files import read_text
from .classad import split_list
from .config import Config


def inbound_ports(config: Config) -> list[str] | None:
    """TCP ports, or a range such as 9600-9700. None if any free port may be taken.

    A changed port takes effect when the master restarts, so the startd's present one counts too.
    """
    if config.value("CCB_ADDRESS"):
        # The node then calls its peers back.
        return []
    argument = re.search(r"-p(?:ort)? +(\d+)", config.value("SHARED_PORT_ARGS"))
    shared = argument[1] if argument else config.value("SHARED_PORT_PORT")
    if config.value("USE_SHARED_PORT").lower() not in ("false", "0") and shared.isdigit() and int(shared):
        address = read_text(Path(config.value("STARTD_ADDRESS_FILE"))) if config.value("STARTD_ADDRESS_FILE") else None
        return sorted({shared, *re.findall(r"^<[^?]*:(\d+)\?.*\bsock=", address or "")})
    for prefix in ("IN_", ""):
        low, high = config.value(f"{prefix}LOWPORT"), config.value(f"{prefix}HIGHPORT")
        if low.isdigit() and high.isdigit():
            return [f"{low}-{high}"]
    return None


def collector_address(collectors: str, own_address: str) -> str | None:
    """That of the first collector whose name resolves, in the family of the node's own."""
    family = socket.AF_INET6 if ":" in own_address else socket.AF_INET
    for collector in split_list(collectors):
        with contextlib.suppress(OSError, ValueError):
            return str(socket.getaddrinfo(urlsplit(f"//{collector}").hostname, None, family)[0][4][0])
    return None
