"""The source of the programs that stay on a node: their entry points, and only what those import."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator
from pathlib import Path

_MODULE_UTILS = Path(__file__).parents[2] / "module_utils"


@functools.cache
def program_sources() -> dict[str, str]:
    sources: dict[Path, str] = {}
    wanted = list(_MODULE_UTILS.glob("_programs/*.py"))
    while wanted:
        path = wanted.pop()
        if path not in sources and path.is_file():
            sources[path] = path.read_bytes().decode()
            wanted += _imported_by(path, sources[path])
    return {str(path.relative_to(_MODULE_UTILS)): text for path, text in sorted(sources.items())}


def _imported_by(path: Path, source: str) -> Iterator[Path]:
    """An imported name may be a file, or something in one, so both are given."""
    for statement in ast.walk(ast.parse(source)):
        if isinstance(statement, ast.ImportFrom) and statement.level:
            origin = path.parents[statement.level - 1].joinpath(*(statement.module or "").split("."))
            yield origin.with_suffix(".py")
            yield from (origin / f"{name.name}.py" for name in statement.names)
