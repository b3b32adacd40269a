"""What the plans of container_runtime and job_wrappers both ask of a node."""

from __future__ import annotations

from ...module_utils._condor.config import Setting
from ...module_utils._protocol.observation import Observation
from ...module_utils._system.errors import Problem


def site_setting(node: Observation, knob: str) -> Setting | None:
    """None unless one of the site's files gives the knob a value."""
    found = node.site_setting(knob)
    return found if found and found.file and found.value else None


def starter_overrides(node: Observation, *knobs: str) -> list[Problem]:
    return [
        Problem(
            "config_overridden",
            f"{setting.where} sets {setting.name}, which beats the collection's {knob}.",
            f"Write it as {knob}, which the collection builds on.",
        )
        for knob in knobs
        for setting in [site_setting(node, f"STARTER.{knob}")]
        if setting
    ]
