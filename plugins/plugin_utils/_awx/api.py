"""Calls version 2 of AWX's REST API, directly or through the gateway of Ansible Automation Platform."""

from __future__ import annotations

import http.client
import json
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode

from ansible.module_utils.urls import open_url

from ...module_utils._system.errors import Failure, Problem

_TIMEOUT = 60
_MOST_QUOTED = 500
_REMEDIES = {
    400: "Correct that field. If a playbook is not found, sync the project first.",
    401: "Set CONTROLLER_OAUTH_TOKEN to a token that has not expired. From AAP 2.5, make it in the platform's gateway.",
    403: "Use a token with write scope. Only a system administrator may make a credential type.",
}
_CHECK_ADDRESS = "Check that CONTROLLER_HOST is the address of AWX or of AAP's gateway, and that it is up."


class Api:
    """The token comes from the environment, since a task's arguments can reach its output."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        host = environment.get("CONTROLLER_HOST", "").strip().rstrip("/")
        self._host = host if "://" in host else f"https://{host}"
        self._token = environment.get("CONTROLLER_OAUTH_TOKEN", "").strip()
        if not re.fullmatch(r"https?://[A-Za-z0-9._:\[\]-]+", self._host):
            remedy = "Export it as https://awx.example.org, with no path or password."
            raise Failure(Problem("bad_variable", "CONTROLLER_HOST is not set to an address.", remedy))
        if not re.fullmatch(r"[!-~]+", self._token):
            remedy = "Make a token with write scope in AWX, and export it."
            raise Failure(Problem("bad_variable", "CONTROLLER_OAUTH_TOKEN is not set to a token.", remedy))

    def search(self, path: str, **filters: Any) -> list[dict[str, Any]]:
        found: list[dict[str, Any]] = []
        page = 1
        while True:
            answer = self.call("GET", f"{path}?{urlencode({**filters, 'page': page, 'page_size': 200})}")
            if "results" not in answer:
                raise Failure(Problem("awx_unreachable", f"{self._host} gives no list for {path}.", _CHECK_ADDRESS))
            found += answer["results"]
            if not answer.get("next"):
                return found
            page += 1

    def call(self, method: str, path: str, body: Mapping[str, Any] | None = None) -> dict[str, Any]:
        return self._request(method, f"{self._root}v2/{path}", body)

    @cached_property
    def _root(self) -> str:
        """AWX answers at /api/ itself. The gateway of AAP 2.5 and later lists there where each of its services is."""
        try:
            services = self._request("GET", "/api/").get("apis")
        except Failure:  # a proxy may pass only /api/v2/; any other cause shows in the next request
            return "/api/"
        if not isinstance(services, dict):
            return "/api/"
        root = str(services.get("controller"))
        # Anything but a plain path could send the token to another host.
        if not re.fullmatch(r"(/[\w-]+)+/?", root, re.ASCII):
            message = f"The gateway at {self._host} lists no path of an automation controller under /api/."
            remedy = "Set CONTROLLER_HOST to the gateway of a platform that has automation controller installed."
            raise Failure(Problem("awx_unreachable", message, remedy))
        return f"{root.rstrip('/')}/"

    def _request(self, method: str, path: str, body: Mapping[str, Any] | None = None) -> dict[str, Any]:
        try:
            with open_url(
                f"{self._host}{path}",
                method=method,
                data=None if body is None else json.dumps(body),
                headers={"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"},
                timeout=_TIMEOUT,
                follow_redirects="none",  # the token would follow too
                use_netrc=False,
            ) as response:
                return dict(json.loads(response.read() or "{}"))
        except HTTPError as error:
            said = error.read().decode(errors="replace").replace(self._token, "********")[:_MOST_QUOTED]
            about = f" for {body['name']!r}" if body and "name" in body else ""
            message = f"AWX answers {error.code} to {method} {path}{about}: {said or error.reason}"
            raise Failure(Problem("awx_refused", message, _REMEDIES.get(error.code, _CHECK_ADDRESS))) from None
        except (OSError, TypeError, ValueError, http.client.HTTPException) as error:
            message = f"{self._host} does not answer {method} {path} as AWX would: {error}."
            remedy = f"{_CHECK_ADDRESS} For a private authority, name its certificate in SSL_CERT_FILE."
            raise Failure(Problem("awx_unreachable", message, remedy)) from None
