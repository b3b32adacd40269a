"""What argument specs cannot say about the htcondor role's variables."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...module_utils._installation.credentials import token_issuer
from .component import Broken, Settings
from .shapes import CHECKSUM, URL

_HOST = r"[A-Za-z0-9\[][A-Za-z0-9._:\[\]-]*"
SHAPES = {
    "htcondor_central_manager": (rf"{_HOST}(, *{_HOST})*", "cm.example.org"),
    "htcondor_trust_domain": (_HOST, "example.org"),
    "htcondor_series": (r"[0-9]+\.([0-9]+|x)", "25.0 or 25.x"),
    "htcondor_package_version": (r"[0-9]{2}\.[0-9]+(\.[0-9]+)?", "25.0.3 or 25.0"),
    "htcondor_mirror_url": URL,
    "htcondor_key_url": URL,
    "htcondor_key_checksum": CHECKSUM,
}


def htcondor_rules(values: Settings) -> Iterator[Broken]:
    if (values["htcondor_source"] == "mirror") != bool(values["htcondor_mirror_url"]):
        yield "htcondor_mirror_url", "goes with htcondor_source: mirror", "Set both or neither."
    token, password = values["htcondor_token"], values["htcondor_pool_password"]
    if token and password:
        yield "htcondor_token", "and htcondor_pool_password are both set", "Keep one of them."
    for name in ("htcondor_token", "htcondor_pool_password"):
        if values[name] and not values["htcondor_central_manager"]:
            yield name, "is set without htcondor_central_manager", "Name the pool that it is for."
    if token and not token_issuer(token):
        yield "htcondor_token", "is not an IDTOKEN", "Give the line that condor_token_create prints, not a file's name."
    if password and re.search(r"[\0\r\n]", password):
        yield "htcondor_pool_password", "holds a line break or NUL", "A trailing newline is the usual cause; trim it."
