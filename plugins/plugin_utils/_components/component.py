"""What the engine needs to know of a role."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._protocol.observation import Observation
from .plan import RolePlan
from .shapes import Shape

# The collection's variables, checked and typed. A secret is reduced to whether it is set.
Settings = Mapping[str, Any]
# Variable, complaint, remedy.
Broken = tuple[str, str, str]


class CallError(Exception):
    """A module has failed. The text is its message."""

    def __init__(self, answer: Mapping[str, Any]) -> None:
        said = (answer.get("msg"), answer.get("module_stderr"), answer.get("module_stdout"))
        super().__init__("\n".join(str(text).strip() for text in said if text))
        self.answer = answer


@dataclass(frozen=True)
class Planning:
    """What a component plans from."""

    node: Observation
    settings: Settings
    # The components of this run, and the plans of those that were planned before this one.
    roles: Sequence[str]
    earlier: Mapping[str, RolePlan]
    # Runs one of our modules on the node in check mode, at the cost of a remote call. Raises CallError.
    preview: Callable[[str, Mapping[str, Any]], Mapping[str, Any]]
    secret: Callable[[str], str | None]
    check_mode: bool = False


@dataclass(frozen=True)
class Component:
    """Its name is that of its role. maintenance calls that role's apply.yml and apply_idle.yml as the plan asks."""

    name: str
    plan: Callable[[Planning], RolePlan]
    # The options for its Footprint's `observe`, whose answer is in the node's `components`. None asks for no look.
    observe: Callable[[Settings], Mapping[str, Any] | None] = field(default=lambda _settings: None)
    # Those of node_info's own options that it needs, such as `knobs`.
    node_info_options: Callable[[Settings], Mapping[str, Any]] = field(default=lambda _settings: {})
    # What its argument spec cannot say of its variables: the shape of text by name, and all the rest.
    shapes: Mapping[str, Shape] = field(default_factory=dict)
    rules: Callable[[Settings], Iterable[Broken]] = field(default=lambda _settings: ())
    needs_htcondor: bool = True
    # If not, it takes part in every run, and is planned after the roles. Its tasks are maintenance's file of its name.
    is_role: bool = True


def what_to_observe(components: Sequence[Component], settings: Settings) -> dict[str, Any]:
    """The options for node_info."""
    options = {name: value for one in components for name, value in one.node_info_options(settings).items()}
    wishes = {one.name: one.observe(settings) for one in components}
    return {**options, "components": {name: wish for name, wish in wishes.items() if wish is not None}}
