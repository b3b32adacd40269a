"""Writes the manual's tables of problems, metrics and clauses from the code. What stands above the marker is kept."""

from __future__ import annotations

import argparse
import importlib
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from problem_wordings import wordings
from source_text import plain_words

CHECKOUT = Path(__file__).resolve().parents[1]
MARKER = "<!-- `make docs` writes the rest from the code. -->"


def pages() -> dict[Path, str]:
    """Each as it should be."""
    metrics = importlib.import_module("plugins.module_utils._health.metrics")
    clauses = importlib.import_module("plugins.module_utils._condor.start_clauses")
    tables = {
        "problems": _problems(),
        "watching": _table("Metric | Meaning", {metrics.PREFIX + name: text for name, text in metrics.HELP.items()}),
        "attributes": _table("Clause | It refuses a job if", clauses.MEANINGS),
    }
    paths = {CHECKOUT / f"docs/reference/{name}.md": table for name, table in tables.items()}
    return {
        path: f"{path.read_text(encoding='utf-8').partition(MARKER)[0]}{MARKER}\n\n{table}"
        for path, table in paths.items()
    }


def _problems() -> str:
    severity = importlib.import_module("plugins.plugin_utils._audit.severity")
    lines, last = ["| Code | Message | Remedy |", "|---|---|---|"], ""
    for code, message, remedy in wordings(CHECKOUT):
        label = f"`{code}`" + (" (note)" if severity.severity_of(code) == severity.NOTE else "")
        advice = remedy if plain_words(remedy) else "The message has it."
        lines.append(f"| {label if code != last else ''} | {_cell(message)} | {_cell(advice)} |")
        last = code
    return "\n".join([*lines, ""])


def _cell(text: str) -> str:
    """Markdown would take these signs for markup, except between backticks."""
    pieces = " ".join(text.split()).split("`")
    pieces[::2] = [re.sub(r"[*<$]", r"\\\g<0>", piece) for piece in pieces[::2]]
    return "`".join(pieces).replace("|", r"\|")


def _table(header: str, rows: Mapping[str, str]) -> str:
    return f"| {header} |\n|---|---|\n" + "".join(f"| `{name}` | {text} |\n" for name, text in rows.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a page is out of date")
    check = parser.parse_args().check
    sys.path.insert(0, str(CHECKOUT))
    for path, text in pages().items():
        if not check:
            path.write_text(text, encoding="utf-8")
        elif text != path.read_text(encoding="utf-8"):
            sys.exit(f"{path.name} is out of date. Run `make docs`.")


if __name__ == "__main__":
    main()
