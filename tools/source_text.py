"""Works out from the source what text an expression gives. A part that only a run knows is shown as `{name}`."""

from __future__ import annotations

import ast
import functools
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

# How many callers away an argument is looked for.
_DEPTH = 2
_OF_THIS_MACHINE = (sys.executable, os.path.realpath(sys.executable))
# Names that say nothing of the value that they pass on.
_PLUMBING = {
    *("describe", "excerpt", "format", "get", "items", "join", "len", "map", "name_list", "replace"),
    *("some_of", "sorted", "partition", "split", "str", "strip", "text", "utc"),
}


@dataclass(frozen=True, eq=False)
class Source:
    tree: ast.Module
    constants: Mapping[str, Any]  # the imported module's globals

    @functools.cached_property
    def scopes(self) -> list[Scope]:
        """Each function, and each assignment outside of one."""
        functions = [node for node in ast.walk(self.tree) if isinstance(node, ast.FunctionDef)]
        assignments = [node for node in self.tree.body if isinstance(node, ast.Assign)]
        bodies: list[ast.FunctionDef | ast.Assign] = [*functions, *assignments]
        return [Scope(self, body, tuple(ast.walk(body))) for body in bodies]

    def lookup(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Attribute):
            return getattr(self.lookup(node.value), node.attr, None)
        return self.constants.get(node.id) if isinstance(node, ast.Name) else None


@dataclass(frozen=True)
class Scope:
    source: Source
    body: ast.FunctionDef | ast.Assign
    nodes: Sequence[ast.AST]
    given: Mapping[str, tuple[ast.expr, Scope]] = field(default_factory=dict)

    @property
    def calls(self) -> list[ast.Call]:
        return [node for node in self.nodes if isinstance(node, ast.Call)]

    def text(self, node: ast.expr) -> str:
        """The choice that has the fewest blanks."""
        return max(self.choices(node), key=lambda text: (-text.count("{"), plain_words(text)))

    def choices(self, node: ast.expr) -> list[str]:
        """One text for each side of a condition."""
        if isinstance(node, ast.Constant) and node.value is not None:
            return [str(node.value)]
        if isinstance(node, ast.JoinedStr):
            return ["".join(self.text(_inner(part)) for part in node.values)]
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            return [self.text(node.left) + self.text(node.right)]
        if isinstance(node, ast.IfExp):
            return [*self.choices(node.body), *self.choices(node.orelse)]
        known = self.source.lookup(node)
        if isinstance(known, (str, PurePath, int)) and not isinstance(known, bool) and known not in _OF_THIS_MACHINE:
            return [str(known)]
        followed = [text for value, scope in self._values(node) for text in scope.choices(value) if plain_words(text)]
        return followed or [f"{{{_name_of(node)}}}"]

    def variants(self, callers: Mapping[int, list[tuple[ast.Call, Scope]]], depth: int = _DEPTH) -> Iterator[Scope]:
        """One for each caller, and for each tuple that is unpacked here. `callers` are by the function's `id`."""
        function = self.source.constants.get(getattr(self.body, "name", ""))
        called = [
            self._called(call, outer).given
            for call, caller in (callers.get(id(function), []) if function and depth else [])
            for outer in caller.variants(callers, depth - 1)
        ]
        for given in called or [self.given]:
            for unpacked in list(replace(self, given=given)._unpackings()) or [{}]:
                yield replace(self, given={**given, **unpacked})

    def _values(self, node: ast.expr) -> list[tuple[ast.expr, Scope]]:
        """What a name, a call or a look into a table may stand for."""
        if isinstance(node, ast.Name):
            earlier = [found for found in self._assignments(node.id) if (found.end_lineno or 0) < node.lineno]
            if earlier:
                return [(max(earlier, key=lambda found: found.lineno).value, self)]
            return [self.given[node.id]] if node.id in self.given else []
        if isinstance(node, ast.Subscript) and isinstance(table := self.source.lookup(node.value), dict):
            rows = [table[key] for key in self.choices(node.slice) if key in table] or table.values()
            return [(ast.Constant(value), self) for value in rows if isinstance(value, str)]
        if isinstance(node, ast.Call):
            name = ast.unparse(node.func)
            passed_on = node.args[:1] if name == "excerpt" else node.args[1:] if name.endswith(".get") else []
            return [(value, self) for value in passed_on] or self._returned(node)
        return []

    def _returned(self, call: ast.Call) -> list[tuple[ast.expr, Scope]]:
        """By a function of this file."""
        name = ast.unparse(call.func)
        scopes = [one for one in self.source.scopes if getattr(one.body, "name", "") == name and one.body != self.body]
        return [
            (node.value, variant)
            for scope in scopes
            for variant in scope._called(call, self).variants({})
            for node in scope.nodes
            if isinstance(node, ast.Return) and node.value
        ]

    def _called(self, call: ast.Call, caller: Scope) -> Scope:
        names = [one.arg for one in self.body.args.args] if isinstance(self.body, ast.FunctionDef) else []
        arguments = [*zip(names, call.args), *((one.arg or "", one.value) for one in call.keywords)]
        return replace(self, given={name: (value, caller) for name, value in arguments})

    def _assignments(self, name: str) -> list[ast.Assign]:
        assignments = (node for node in self.nodes if isinstance(node, ast.Assign))
        return [node for node in assignments if getattr(node.targets[0], "id", "") == name]

    def _unpackings(self) -> Iterator[dict[str, tuple[ast.expr, Scope]]]:
        for node in self.nodes:
            if isinstance(node, ast.Assign) and isinstance(names := node.targets[0], ast.Tuple):
                sides = [node.value.body, node.value.orelse] if isinstance(node.value, ast.IfExp) else []
                rows = [(side, self) for side in sides] or self._values(node.value)
            elif isinstance(node, ast.For) and isinstance(names := node.target, ast.Tuple):
                rows = [(row, self) for table, _scope in self._values(node.iter) for row in getattr(table, "elts", ())]
            else:
                continue
            for row, scope in rows:
                if isinstance(row, ast.Tuple):
                    yield {ast.unparse(name): (item, scope) for name, item in zip(names.elts, row.elts)}


def plain_words(text: str) -> int:
    return sum("{" not in word and any(map(str.isalpha, word)) for word in text.split())


def _inner(part: ast.expr) -> ast.expr:
    return part.value if isinstance(part, ast.FormattedValue) else part


def _name_of(node: ast.expr) -> str:
    if knob := re.fullmatch(r"\w+\.value\('(\w+)'\)", ast.unparse(node)):
        return knob[1]
    if ast.unparse(node).startswith("len("):
        return "count"
    if lookup := re.fullmatch(r"[\w.]+(?:\[|\.get\()'?([A-Za-z_]+)'?[])]", ast.unparse(node)):
        return f"value_of_{lookup[1].strip('_').lower()}"
    names = [found for found in ast.walk(node) if isinstance(found, (ast.Name, ast.Attribute))]
    words = [found.id if isinstance(found, ast.Name) else found.attr for found in names]
    return next((word.strip("_").lower() for word in words if word not in _PLUMBING), "value")
