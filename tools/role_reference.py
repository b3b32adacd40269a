"""Writes each role's reference into its README, from its argument specs. What stands above the marker is kept."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

ROLES = Path(__file__).resolve().parents[1] / "roles"
MARKER = "<!-- `make docs` writes the rest from meta/argument_specs.yml. -->"

_MARKUP = re.compile(r"\b([A-Z]{1,2})\(([^()]*)\)")
_AS_CODE = ("C", "E", "M", "O", "P", "RV", "V")


def readme_of(role: Path) -> str:
    """The README as it should be."""
    introduction = (role / "README.md").read_text(encoding="utf-8").partition(MARKER)[0].rstrip()
    spec = yaml.safe_load((role / "meta/argument_specs.yml").read_text(encoding="utf-8"))["argument_specs"]["main"]
    return "\n".join([introduction, "", MARKER, "", *_reference(spec), ""])


def _reference(spec: Mapping[str, Any]) -> Iterator[str]:
    yield from (f"- {paragraph}" for paragraph in _paragraphs(spec))
    yield from ("", "## Variables", "", "| Variable | Type | Default | Meaning |", "|---|---|---|---|")
    for name, option in spec["options"].items():
        cells = (f"`{name}`", _kind(option), _default(option), " ".join(_paragraphs(option)))
        yield "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _kind(option: Mapping[str, Any]) -> str:
    kind = ", ".join(f"`{choice}`" for choice in option.get("choices", ()))
    if option["type"] == "list":
        return f"list of {kind or option['elements']}"
    return kind or option["type"] + (", secret" if option.get("no_log") else "")


def _default(option: Mapping[str, Any]) -> str:
    """As YAML, so that it can be pasted."""
    if "default" not in option:
        return "required" if option.get("required") else "unset"
    value = option["default"]
    if isinstance(value, str):
        return f"`{value if value and yaml.safe_load(value) == value else json.dumps(value)}`"
    return f"`{yaml.safe_dump(value, default_flow_style=True, width=1000).splitlines()[0]}`"


def _paragraphs(described: Mapping[str, Any]) -> list[str]:
    description = described["description"]
    return [_MARKUP.sub(_markdown, text) for text in ([description] if isinstance(description, str) else description)]


def _markdown(markup: re.Match[str]) -> str:
    if markup[1] not in _AS_CODE:
        raise ValueError(f"{markup[0]} has no Markdown form yet. Add one to {Path(__file__).name}.")
    return f"`{markup[2]}`"


def main() -> None:
    for role in sorted(ROLES.iterdir()):
        (role / "README.md").write_text(readme_of(role), encoding="utf-8")


if __name__ == "__main__":
    main()
