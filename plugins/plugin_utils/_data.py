"""Turns what Ansible carries, between tasks and from nodes, back into dataclasses."""

from __future__ import annotations

import dataclasses
import functools
import typing
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from ..module_utils._protocol.step import Step

T = TypeVar("T")

_hints = functools.cache(typing.get_type_hints)


def plain(value: Any) -> Any:
    """From ansible-core 2.19 a plugin gets lazy containers, which cannot be copied."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list) else value


def from_data(kind: type[T], data: Mapping[str, Any]) -> T:
    """The reverse of dataclasses.asdict. Keys that the class lacks are dropped."""
    hints = _hints(kind)  # type: ignore[arg-type]
    return kind(**{name: _value(hints[name], value) for name, value in data.items() if name in hints})


def with_data(function: Callable[..., Any]) -> Callable[..., Any]:
    """The same function, taking and returning mappings where it has dataclasses. A step is returned as its text."""

    def call(*arguments: Any) -> Any:
        result = function(*map(_value, _hints(function).values(), arguments))
        if not dataclasses.is_dataclass(result):
            return result
        return dataclasses.asdict(result, dict_factory=_mapping_or_text)  # type: ignore[arg-type]

    return call


def _mapping_or_text(fields: list[tuple[str, Any]]) -> Any:
    mapping = dict(fields)
    return mapping["text"] if mapping.keys() == _hints(Step).keys() else mapping


def _value(hint: Any, value: Any) -> Any:
    arguments = typing.get_args(hint)
    if value is None:
        return None
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return Step.from_option(value) if hint is Step else from_data(hint, value)
    if len(arguments) == 2 and arguments[1] is type(None):
        # A task that was skipped has left an empty mapping.
        is_record = dataclasses.is_dataclass(arguments[0])
        return None if is_record and not value else _value(arguments[0], value)
    if arguments and isinstance(value, Mapping):
        return {key: _value(arguments[1], item) for key, item in value.items()}
    if arguments and isinstance(value, (list, tuple)):
        items = [_value(arguments[0], item) for item in value]
        return tuple(items) if typing.get_origin(hint) is tuple else items
    return plain(value)
