"""Prints what a release of the collection offers, as JSON. tests/unit/compatibility holds later ones to it.

It imports nothing of the collection, and names none of its private files, so that it reads any release alike.
"""

from __future__ import annotations

import argparse
import ast
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

COLLECTION = "gpufleet.htcondor"
_INSTALLED = ("/usr/local/lib/gpufleet/", "/usr/libexec/gpufleet/", "/usr/local/bin/")
_TABLE = r"(?:^\|.*\n)+"


def surface(root: Path) -> dict[str, Any]:
    documented = _ask_ansible_doc(root)
    manual = "\n".join(_texts(root, "docs/**/*.md"))
    trees = [ast.parse(text) for text in _texts(root, "plugins/**/*.py")]
    return {
        "modules": {
            name: {"options": _options(module["doc"].get("options")), "returns": _returned(module["return"])}
            for name, module in documented["module"].items()
        },
        "actions": sorted(path.stem for path in root.glob("plugins/action/[!_]*.py")),
        "filters": sorted(documented["filter"]),
        "playbooks": sorted(path.stem for path in root.glob("playbooks/*.yml")),
        "roles": {
            name: {entry: {"options": _variables(spec.get("options"))} for entry, spec in role["entry_points"].items()}
            for name, role in documented["role"].items()
        },
        # tests/unit/docs holds the manual's tables to the codes that can be reported.
        "problem_codes": sorted(set(_in_column("Codes?", manual))),
        "ad_attributes": sorted(_attributes(root) & set(re.findall(r"GPUFleet\w+", manual))),
        "program_flags": sorted({flag for tree in trees for flag in _flags(tree)}),
        "installed_paths": sorted({path for tree in trees for path in _paths(tree) if path.startswith(_INSTALLED)}),
        "maintenance_result": _keys_of("maintenance_result", manual),
        "gpufleet_rollout": _keys_of("gpufleet_rollout", manual),
    }


def _ask_ansible_doc(root: Path) -> dict[str, dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        link = Path(folder, "ansible_collections", *COLLECTION.split("."))
        link.parent.mkdir(parents=True)
        link.symlink_to(root.resolve())
        command = [str(Path(sys.executable).with_name("ansible-doc")), "--metadata-dump", COLLECTION]
        environment = {**os.environ, "ANSIBLE_COLLECTIONS_PATH": folder}
        dump = json.loads(subprocess.check_output(command, env=environment, stdin=subprocess.DEVNULL))["all"]
    return {
        kind: {name.removeprefix(f"{COLLECTION}."): found for name, found in dump[kind].items()}
        for kind in ("module", "filter", "role")
    }


def _options(specs: Mapping[str, Any] | None, kept: tuple[str, ...] = ("default",)) -> dict[str, Any]:
    return {
        name: {
            **{key: spec[key] for key in ("type", "elements", "choices", "required", *kept) if key in spec},
            **({"options": _options(inner, kept)} if (inner := spec.get("suboptions") or spec.get("options")) else {}),
        }
        for name, spec in (specs or {}).items()
    }


def _variables(specs: Mapping[str, Any] | None) -> dict[str, Any]:
    """Without their defaults, which follow what makers publish."""
    return _options(specs, kept=())


def _returned(specs: Mapping[str, Any] | None, prefix: str = "") -> list[str]:
    return sorted(
        key
        for name, spec in (specs or {}).items()
        for key in (prefix + name, *_returned(spec.get("contains"), f"{prefix}{name}."))
    )


def _attributes(root: Path) -> set[str]:
    names = set()
    for text in _texts(root, "plugins/**/*.py", "roles/*/templates/*"):
        names.update(re.findall(r"GPUFleet\w+", text))
        # A template may put a name together.
        if "GPUFleet{{" in text:
            names.update(f"GPUFleet{rest}" for rest in re.findall(r"'(\w+)'", text))
    return names


def _flags(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "add_argument":
            words = (str(argument.value) for argument in node.args if isinstance(argument, ast.Constant))
            yield from (word for word in words if word.startswith("-"))


def _paths(tree: ast.Module) -> list[str]:
    """The values of a file's constants that are text, a Path of text, or such constants joined with `/`."""
    known: dict[str, str] = {}

    def value(node: ast.expr) -> str:
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
            return f"{value(node.left)}/{value(node.right)}"
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "Path":
            return "/".join(map(value, node.args))
        return str(node.value) if isinstance(node, ast.Constant) else known.get(ast.unparse(node), "?")

    for statement in tree.body:
        if isinstance(statement, ast.Assign):
            known[ast.unparse(statement.targets[0])] = value(statement.value)
    return list(known.values())


def _in_column(heading: str, text: str) -> Iterator[str]:
    """The names in backticks under that heading, in any table."""
    for table in re.findall(_TABLE, text, re.MULTILINE):
        header, _rule, *rows = (re.split(r"(?<!\\)\|", line) for line in table.splitlines())
        for column in (index for index, cell in enumerate(header) if re.fullmatch(heading, cell.strip())):
            yield from (name for row in rows for name in re.findall(r"`([a-z][a-z0-9_]*)`", row[column]))


def _keys_of(name: str, manual: str) -> list[str]:
    """From the table that follows a paragraph about that name."""
    tables = re.findall(rf"`{name}`.*\n(?:[^|\n].*\n)*\n({_TABLE})", manual, re.MULTILINE)
    return sorted(set(_in_column("Key", "\n".join(tables))))


def _texts(root: Path, *patterns: str) -> list[str]:
    return [path.read_text(encoding="utf-8") for pattern in patterns for path in sorted(root.glob(pattern))]


def _as_json(value: Any, indent: str = "") -> str:
    """What fits a line stays on one."""
    line = json.dumps(value, sort_keys=True)
    if len(line) <= 100 or not isinstance(value, (dict, list)):
        return line
    inner = indent + " "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + _as_json(item, inner) for item in value) + f"\n{indent}]"
    items = (f"{inner}{json.dumps(key)}: {_as_json(value[key], inner)}" for key in sorted(value))
    return "{\n" + ",\n".join(items) + f"\n{indent}}}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collection", type=Path, help="the folder with the release's galaxy.yml")
    print(_as_json(surface(parser.parse_args().collection)))
