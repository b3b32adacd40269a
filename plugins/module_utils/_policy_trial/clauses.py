"""Takes an expression apart, to say which piece of it refuses a job. HTCondor does all the evaluating."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .text_ads import REFERENCE, STRING, TextAd

AND, OR = "&&", "||"

_TOKEN = re.compile(rf"{STRING}|=[?!]=|&&|\|\||[()\[\]{{}}?]")
_WORDS = ("true", "false", "undefined", "error", "is", "isnt", "currenttime")


@dataclass(frozen=True)
class References:
    """The attributes that an expression reads, as it spells them."""

    of_slot: tuple[str, ...]
    # Looked for in the job, though a name without TARGET may have been meant for the slot.
    of_job: tuple[str, ...]
    missing_from_slot: tuple[str, ...]


def split(expression: str) -> tuple[str | None, list[str]]:
    """The outermost AND or OR, and its operands. Anything else is one piece."""
    text = expression.strip()
    outermost = list(_outermost_tokens(text))
    if text.startswith("(") and len(outermost) > 1 and outermost[1].end() == len(text):
        return split(text[1:-1])
    words = {token[0] for token in outermost}
    operator = None if "?" in words else OR if OR in words else AND if AND in words else None
    cuts = [token for token in outermost if token[0] == operator]
    starts, ends = [0, *(cut.end() for cut in cuts)], [*(cut.start() for cut in cuts), len(text)]
    return operator, [text[start:end].strip() for start, end in zip(starts, ends)]


def conditions(expression: str) -> list[str]:
    """The pieces that must all hold."""
    operator, parts = split(expression)
    if operator == AND:
        return [piece for part in parts for piece in conditions(part)]
    return [f" {OR} ".join(parts)]


def references(expression: str, slot: TextAd) -> References:
    """Follows the slot's attributes, which may be expressions too."""
    of_job: dict[str, str] = {}
    missing: dict[str, str] = {}
    followed: dict[str, str] = {}
    texts = [expression]
    while texts:
        for found in REFERENCE.finditer(texts.pop()):
            scope, name = (found["scope"] or "").upper(), (found["name"] or "").lower()
            if not name or name in _WORDS or (name in followed and scope != "TARGET"):
                continue
            if scope != "TARGET" and name in slot:
                followed[name] = found["name"]
                texts.append(slot[name])
            elif scope == "MY":
                missing[name] = found["name"]
            else:
                of_job[name] = found["name"]
    return References(tuple(followed.values()), tuple(of_job.values()), tuple(missing.values()))


def _outermost_tokens(text: str) -> Iterator[re.Match[str]]:
    depth = 0
    for token in _TOKEN.finditer(text):
        depth -= token[0] in (")", "]", "}")
        if depth == 0:
            yield token
        depth += token[0] in ("(", "[", "{")
