"""What argument specs cannot say: the shape of values, and how variables relate. Each component brings its own."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from .._components.component import Broken, Settings
from .._components.registry import COMPONENTS, in_order
from .._components.shapes import Shape
from .._rollout.terms import broken_terms

_SHAPES = {
    "gpufleet_max_unavailable": (r"[0-9]{1,6}|(100|[0-9]{1,2}(\.[0-9]+)?)%", "3 or 10%"),
    "gpufleet_max_idle_gpus": (r"[0-9]{1,6}|(100|[0-9]{1,2}(\.[0-9]+)?)%", "80 or 5%"),
    "gpufleet_budget_by": (r"[A-Za-z_][A-Za-z0-9_]*", "rack, the name of a host variable"),
}


def broken_rules(values: Settings) -> Iterator[Broken]:
    yield from _misshapen(values, _SHAPES)
    yield from broken_terms(values)
    if values["selftest_timeout"] < 1:
        yield "selftest_timeout", "must be at least 1", "Allow each GPU some seconds."
    for role in sorted(set(values["gpufleet_roles"] or ()) - {*in_order(None), "maintenance"}):
        yield "gpufleet_roles", f"cannot hold {role!r}", f"Choose from {', '.join(in_order(None))}."
    for component in COMPONENTS:
        yield from _misshapen(values, component.shapes)
        yield from component.rules(values)


def _misshapen(values: Settings, shapes: Mapping[str, Shape]) -> Iterator[Broken]:
    for name, (pattern, example) in shapes.items():
        if values[name] is not None and not re.fullmatch(pattern, values[name]):
            # With an @ it may be a URL with a password.
            shown = "this" if "@" in values[name] else repr(values[name])
            yield name, f"cannot be {shown}", f"Give a value like {example}."
