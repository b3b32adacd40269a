"""Writes the manual's tables of metrics and of START's clauses from the code. What stands above the marker is kept."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Mapping
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
MARKER = "<!-- `make docs` writes the rest from the code. -->"


def pages(package: str) -> dict[Path, str]:
    """Each as it should be. `package` is the name under which the plugins can be imported."""
    metrics = importlib.import_module(f"{package}.module_utils._health.metrics")
    clauses = importlib.import_module(f"{package}.module_utils._condor.start_clauses")
    tables = {
        "watching": _table("Metric | Meaning", {metrics.PREFIX + name: text for name, text in metrics.HELP.items()}),
        "attributes": _table("Clause | It refuses a job if", clauses.MEANINGS),
    }
    paths = {CHECKOUT / f"docs/reference/{name}.md": table for name, table in tables.items()}
    return {
        path: f"{path.read_text(encoding='utf-8').partition(MARKER)[0]}{MARKER}\n\n{table}"
        for path, table in paths.items()
    }


def _table(header: str, rows: Mapping[str, str]) -> str:
    return f"| {header} |\n|---|---|\n" + "".join(f"| `{name}` | {text} |\n" for name, text in rows.items())


def main() -> None:
    sys.path.insert(0, str(CHECKOUT))
    for path, text in pages("plugins").items():
        path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
