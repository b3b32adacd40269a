"""What every role's plan has in common."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._condor.classad import split_list
from ...module_utils._protocol.observation import Observation
from ...module_utils._protocol.step import Step
from ...module_utils._system.errors import Problem

# What the support component installs, before any other's steps, if a plan needs it.
PROGRAMS, PYNVML, DRIVER_LINKS = "programs", "pynvml", "driver_links"


@dataclass
class RolePlan:
    needs: list[str] = field(default_factory=list)
    # What the role's apply.yml will do. These disturb no job.
    steps: list[str] = field(default_factory=list)
    # What its apply_idle.yml will do, once the node is closed and its jobs have ended.
    idle_steps: list[Step] = field(default_factory=list)
    # Its configuration files by name. One that is None stays as it is.
    files: dict[str, str | None] = field(default_factory=dict)
    # What the machine ad must show once the role's files are in effect.
    attributes: dict[str, Any] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    # What the administrator should know, though nothing is wrong.
    notes: list[str] = field(default_factory=list)
    # What the plan says beside its steps, if it has any.
    details: list[str] = field(default_factory=list)
    # These stop the run before any change.
    blockers: list[Problem] = field(default_factory=list)
    # These do too, unless some role's steps may mend the GPUs, which can then be judged only afterwards.
    gpu_blockers: list[Problem] = field(default_factory=list)
    mends_gpus: bool = False
    # The idle steps cannot be finished without a reboot, which is maintenance's to make.
    needs_reboot: bool = False
    # That reboot is all that is left of them.
    awaits_reboot: bool = False
    # They need no working GPU, so they go ahead of a reboot that an earlier plan awaits, and share it.
    precedes_reboot: bool = False
    # What stays owed, with the reason, and holds up nothing else.
    postponed: list[str] = field(default_factory=list)


def runs_schedd(node: Observation) -> bool:
    daemons = node.site_setting("DAEMON_LIST")
    return daemons is not None and "SCHEDD" in split_list(daemons.value.upper())


def reboot_obstacle(node: Observation, settings: Mapping[str, Any]) -> str | None:
    """What to do about it, if a run may not reboot the node."""
    if runs_schedd(node):
        return "by hand: the jobs of this host's schedd would be at risk"
    return None if settings["gpufleet_allow_reboot"] else "set gpufleet_allow_reboot"
