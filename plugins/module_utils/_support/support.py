"""Gives a node what the discovery guard needs. Nothing here disturbs a job."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._maintenance import state
from .._system.files import digest
from . import driver_links, programs, pynvml_wheel


def install_support(
    sources: Mapping[str, str], pynvml: bool, index_url: str | None, check_mode: bool
) -> dict[str, Any]:
    links = driver_links.plan_links()
    before = {"programs": programs.installed_fingerprint(), "links": links.current, "pynvml": pynvml_wheel.has_pynvml()}
    after = {"programs": digest(sources), "links": links.wanted, "pynvml": before["pynvml"] or pynvml}
    if not check_mode:
        with state.locked():
            if before["pynvml"] != after["pynvml"]:
                pynvml_wheel.install_pynvml(index_url)
            if not links.is_done:
                driver_links.install_links(links)
            if before["programs"] != after["programs"]:
                programs.install_programs(sources)
    return {"changed": before != after or not links.is_done, "diff": {"before": before, "after": after}}
