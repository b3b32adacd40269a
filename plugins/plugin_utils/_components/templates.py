"""Renders a role's configuration files from its plan."""

from __future__ import annotations

import functools
from pathlib import Path

import jinja2

_ROLES = Path(__file__).parents[3] / "roles"


@functools.cache
def _templates(role: str) -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(_ROLES / role / "templates")
    return jinja2.Environment(
        loader=loader, trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined, auto_reload=False
    )


def render(role: str, file: str, plan: object) -> str:
    return _templates(role).get_template(f"{file}.j2").render(plan=plan)


def compile_all(role: str) -> None:
    for name in _templates(role).list_templates():
        _templates(role).get_template(name)
