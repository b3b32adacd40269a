"""Lets the mirror answer under the name of HTCondor's own repository, so that nodes can use the default source."""

from __future__ import annotations

import ssl

from . import host, paths

HOST_NAME = "htcss-downloads.chtc.wisc.edu"
# Where that host has what the mirror keeps under /htcondor.
PATH = "/repo/"
CERTIFICATE = paths.RUN / "upstream.crt"

_KEY = paths.RUN / "upstream.key"


def make_certificate() -> None:
    """It is its own authority. Only the nodes of this one lab trust it."""
    key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", _KEY)
    name = ("-subj", f"/CN={HOST_NAME}", "-addext", f"subjectAltName=DNS:{HOST_NAME}")
    host.run("openssl", "req", "-x509", *key, *name, "-out", CERTIFICATE)


def server_context() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(CERTIFICATE, _KEY)
    return context
