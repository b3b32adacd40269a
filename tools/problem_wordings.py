"""Finds each problem code in the source, with the words that go with it."""

from __future__ import annotations

import ast
import importlib
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from source_text import Scope, Source, plain_words

CODE = r"[a-z][a-z0-9]*(?:_[a-z0-9]+)+"
# The classes that take a code, a message and a remedy, and where among their arguments those begin.
_CLASSES = {"Problem": 0, "Refusal": 0, "Finding": 1}
_WRITTEN_OUT = re.compile(rf"\[({CODE})\] (.*?) Remedy: (.*)")
# bad_variable alone has a hundred.
_MOST_OF_A_CODE = 3


class Wording(NamedTuple):
    code: str
    message: str
    remedy: str


def wordings(checkout: Path) -> list[Wording]:
    """By code. The checkout must be on the import path."""
    sources = [_source(path, checkout) for path in sorted(checkout.glob("plugins/**/*.py"))]
    task_files = sorted([*checkout.glob("roles/*/tasks/*.yml"), *checkout.glob("awx/guards/*.yml")])
    found = [
        *_constructed(sources),
        *(wording for source in sources for wording in _tabled(source)),
        *(wording for source in sources for wording in _written_out(_texts_in(source))),
        *(wording for path in task_files for wording in _written_out(_leaves(yaml.safe_load(path.read_text())))),
    ]
    by_code: dict[str, dict[str, Wording]] = {}
    for wording in sorted(found, key=lambda wording: plain_words(wording.remedy)):
        if re.fullmatch(CODE, wording.code):
            by_code.setdefault(wording.code, {})[wording.message] = wording
    return [wording for code in sorted(by_code) for wording in _most_telling(list(by_code[code].values()))]


def _most_telling(found: list[Wording]) -> list[Wording]:
    """Those with the fewest blanks. One that is little but blanks counts only where there is no other."""
    telling = [wording for wording in found if plain_words(wording.message) > 2 and plain_words(wording.remedy)]
    ranked = sorted(telling or found, key=lambda wording: (str(wording).count("{"), wording))
    return ranked[:_MOST_OF_A_CODE]


def _source(path: Path, checkout: Path) -> Source:
    name = ".".join(path.relative_to(checkout).with_suffix("").parts)
    return Source(ast.parse(path.read_text(encoding="utf-8")), vars(importlib.import_module(name)))


def _constructed(sources: list[Source]) -> Iterator[Wording]:
    calls = [(call, scope) for source in sources for scope in source.scopes for call in scope.calls]
    callers: dict[int, list[tuple[ast.Call, Scope]]] = {}
    for call, scope in calls:
        callers.setdefault(id(scope.source.lookup(call.func)), []).append((call, scope))
    for call, scope in calls:
        start = _CLASSES.get(getattr(scope.source.lookup(call.func), "__name__", ""))
        if start is not None and len(call.args) >= start + len(Wording._fields):
            code, message, remedy = call.args[start:][: len(Wording._fields)]
            for variant in scope.variants(callers):
                for name in variant.choices(code):
                    yield Wording(name, variant.text(message), variant.text(remedy))


def _tabled(source: Source) -> Iterator[Wording]:
    """A constant that maps codes to a message and a remedy."""
    for table in (value for value in source.constants.values() if isinstance(value, dict)):
        for code, words in table.items():
            row = (code, *words) if isinstance(words, tuple) else ()
            if list(map(type, row)) == [str] * len(Wording._fields) and words[0].endswith("."):
                yield Wording(code, words[0].replace("{detail}", ""), words[1])


def _texts_in(source: Source) -> Iterator[str]:
    for scope in source.scopes:
        texts = (node for node in scope.nodes if isinstance(node, ast.JoinedStr))
        for text in (scope.text(node) for node in texts if "Remedy:" in ast.unparse(node)):
            # One that begins with a quote is for a shell to print.
            yield " ".join(shlex.split(text)) if text.startswith("'") else text


def _leaves(data: Any) -> Iterator[str]:
    if isinstance(data, str):
        yield re.sub(r"\{\{.*?\}\}|\{%.*?%\}", _blank, " ".join(data.split()))
    elif isinstance(data, (dict, list)):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _leaves(item)


def _blank(template: re.Match[str]) -> str:
    """Named after the last word of the variable that the expression begins with."""
    variable = re.match(r"\{\{ [\w.]*?([a-z]+)[ \[]", template[0])
    return f"{{{variable[1] if variable else 'value'}}}"


def _written_out(texts: Iterator[str]) -> Iterator[Wording]:
    return (Wording(*found.groups()) for found in map(_WRITTEN_OUT.search, texts) if found)
