"""What the engine needs to know of a component on the node."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from .._condor.config import Config
from .._gpu.model import GpuReport
from .._packages.model import Installed
from .leftovers import Holds, Leftovers

# Takes the `work` that the component has planned, and check mode. Returns a module's result, with `changed`.
Work = Callable[[Mapping[str, Any], bool], dict[str, Any]]


@dataclass(frozen=True)
class Look:
    """What a component observes from."""

    # The site's own configuration. None where HTCondor is not installed.
    site: Config | None
    hardware: GpuReport
    # What its Component has asked for.
    options: Mapping[str, Any]


@dataclass(frozen=True)
class Footprint:
    """It has the name of its Component on the controller, and only the hooks that it needs. Any may raise Failure."""

    name: str
    # Returns a dataclass, and changes nothing. It is called only if the Component asks.
    observe: Callable[[Look], Any] | None = None
    # For the components that are older than node_info's `components`. They are always observed, by the module's own
    # options, and return fields of the Observation itself, by name.
    top_level: bool = False
    # The site's HTCondor settings that its plan builds on.
    knobs: tuple[str, ...] = ()
    # The module node_component calls these under the node's lock: the second only on a closed, idle node.
    apply: Work | None = None
    apply_idle: Work | None = None
    # If not, `apply` takes what lock it needs. The health check must not wait for a download.
    apply_locks: bool = True
    # Puts back what work on the idle node has replaced, if anything. May be repeated.
    # It may raise RebootNeeded or TasksNeeded.
    undo: Callable[[], object] | None = None
    undo_first: bool = False
    # That work is verified, so the way back is forgotten.
    confirm: Callable[[], None] | None = None
    # Adds what `remove` must take away, and changes nothing.
    leftovers: Callable[[Leftovers], None] | None = None
    # Picks its own from the held packages.
    holds: Callable[[Mapping[str, Installed]], Holds] | None = None
