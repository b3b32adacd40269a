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
    record: T = decoder(kind)(data)  # type: ignore[arg-type]
    return record


def with_data(function: Callable[..., Any]) -> Callable[..., Any]:
    """The same function, taking and returning mappings where it has dataclasses. A step is returned as its text."""

    def call(*arguments: Any) -> Any:
        result = function(*(decoder(hint)(value) for hint, value in zip(_hints(function).values(), arguments)))
        if not dataclasses.is_dataclass(result):
            return result
        return dataclasses.asdict(result, dict_factory=_mapping_or_text)  # type: ignore[arg-type]

    return call


def _mapping_or_text(fields: list[tuple[str, Any]]) -> Any:
    mapping = dict(fields)
    return mapping["text"] if mapping.keys() == _hints(Step).keys() else mapping


@functools.cache
def decoder(hint: Any) -> Callable[[Any], Any]:
    """Reads the type hints once, since that costs far more than the decoding of one node's answer."""
    convert = _converter(hint)
    return lambda value: None if value is None else convert(value)


def _converter(hint: Any) -> Callable[[Any], Any]:
    if hint is Step:
        return Step.from_option
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        fields = {name: decoder(field) for name, field in _hints(hint).items()}
        return lambda data: hint(**{name: fields[name](value) for name, value in data.items() if name in fields})
    arguments = typing.get_args(hint)
    parts = [decoder(argument) for argument in arguments]
    if len(arguments) == 2 and arguments[1] is type(None):
        # A task that was skipped has left an empty mapping.
        return (lambda data: parts[0](data or None)) if dataclasses.is_dataclass(arguments[0]) else parts[0]
    sequence = tuple if typing.get_origin(hint) is tuple else list

    def container(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: parts[1](item) for key, item in value.items()}
        return sequence(map(parts[0], value)) if isinstance(value, (list, tuple)) else value

    return container if parts else plain
