"""The site's tasks before and after a node's turn. `sequence` places them, and the node says whether one is due."""

from __future__ import annotations

from ...module_utils._patching.turn_record import Turn
from ...module_utils._protocol.observation import Observation
from .._data import decoder
from .component import Component, Planning, Settings
from .plan import RolePlan

NAME = "turn_hooks"
BEFORE_CLOSE, AFTER_OPEN = HOOKS = ("gpufleet_before_close", "gpufleet_after_open")


def has_hooks(settings: Settings) -> bool:
    return any(settings.get(name) for name in HOOKS)


def open_turn(node: Observation) -> Turn | None:
    """The turn whose second hook has yet to run."""
    turn: Turn | None = decoder(Turn)(node.components.get(NAME))
    return turn


def _plan(given: Planning) -> RolePlan:
    turn = open_turn(given.node)
    if turn and turn.has_after_open and not given.settings[AFTER_OPEN]:
        return RolePlan(
            postponed=[f"run {AFTER_OPEN} for the node's last turn (set it again, if only to an empty file)"]
        )
    return RolePlan()


COMPONENT = Component(NAME, _plan, observe=lambda _settings: {}, is_role=False)
