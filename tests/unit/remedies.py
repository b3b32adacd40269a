"""Finds what the product's messages offer to paste, in its source, so that a new remedy needs no new test."""

import ast
import functools
import importlib
import re
from pathlib import Path
from typing import NamedTuple

from ansible_collections.gpufleet.htcondor.plugins.plugin_utils._settings.variables import variable_specs

CHECKOUT = Path(__file__).parents[2]
# Stands for a part that is only known at run time.
HOLE = "HOLE"
_VALUE = r"""\[[^]]*\]|\{.*\}|"[^"]*"|'[^']*'|[^\s`,;)]*[^\s`,;).:]"""
_KNOB = r"\b[A-Z][A-Z0-9]*_\w+|\b[A-Z]{4,}\b"


class Offer(NamedTuple):
    where: str
    sentence: str
    paste: str

    def __str__(self):
        return f"{self.where}: {self.paste}"


@functools.cache
def sentences():
    """Each text of one line and several words that is no docstring, with its place."""
    found = []
    for path in sorted(CHECKOUT.glob("plugins/**/*.py")):
        texts = _texts(ast.parse(path.read_text()), path)
        found += [(f"{path.name}:{line}", text) for line, text in texts if " " in text and "\n" not in text]
    for path in sorted(path for top in ("roles", "playbooks", "awx") for path in CHECKOUT.glob(f"{top}/**/*.yml")):
        found += [(path.name, re.sub(r"\{\{.*?\}\}", HOLE, it)) for it in re.findall("Remedy: (.*)", path.read_text())]
    return found


def _texts(node, path):
    if isinstance(node, ast.JoinedStr):
        yield node.lineno, "".join(_part(part, path) for part in node.values)
        for inner in (part.value for part in node.values if isinstance(part, ast.FormattedValue)):
            yield from _texts(inner, path)
    elif isinstance(node, ast.Constant):
        if isinstance(node.value, str):
            yield node.lineno, node.value
    elif isinstance(node, ast.Tuple) and len(node.elts) == len(("variable", "complaint", "remedy")):
        yield from _texts(node.elts[-1], path)
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        for child in ast.iter_child_nodes(node):
            yield from _texts(child, path)


def _part(part, path):
    """A constant is filled in."""
    if isinstance(part, ast.Constant):
        return part.value
    name = ast.unparse(part.value)
    if not re.fullmatch(r"(\w+\.)?_?[A-Z][A-Z_]+", name):
        return HOLE
    inside = ".".join(path.relative_to(CHECKOUT).with_suffix("").parts)
    module = importlib.import_module(f"ansible_collections.gpufleet.htcondor.{inside}")
    return str(functools.reduce(lambda owner, word: getattr(owner, word, HOLE), name.split("."), module))


def _offers(find, texts):
    return [Offer(where, text, paste) for where, text in texts or sentences() for paste in find(text)]


def variables(texts=None):
    """As `name=value`, which is for -e, or as `name: value`, which is for YAML."""
    names = "|".join(variable_specs())

    def find(text):
        for name, sign, value in re.findall(rf"\b({names})(=|: )({_VALUE})", text):
            # Otherwise the name only heads a message.
            if not text.startswith(f"{name}: {HOLE}"):
                yield f"{name}{sign}{value}"
        for name, values in re.findall(
            rf"\b[Ss]et ({names}) to (?!a )((?:{_VALUE})(?:,? or (?:to )?\w+(?=\.| with))?)", text
        ):
            yield from (f"{name}: {value}" for value in re.split(r",? or (?:to )?", values))
        for item, name in re.findall(
            rf"\b(?:[Aa]dd|[Ll]ist|with) `?(?!it\b|that\b)([a-z_]+)`? (?:to|in) ({names})\b", text
        ):
            yield f"{name}: [{item}]"

    return _offers(find, texts)


def configuration_lines(texts=None):
    """Pieces of a slot type or of START are made into whole lines."""

    def find(text):
        for span in re.findall("`([^`]+)`", text):
            if re.match(rf"({_KNOB}) =( |$)|use \w+ ?:", span):
                yield span
            elif re.fullmatch(r"(\w+=[\w%/]+,? ?)+", span) and span.partition("=")[0] not in variable_specs():
                yield f"SLOT_TYPE_1 = {span}"
            elif re.match(r"[(A-Z].*(&&|\|\||[=?!]=|[<>] )", span) and HOLE not in span:
                yield f"START = {span} true" if span.endswith(("&&", "||")) else f"START = {span}"
        if re.match(r"[A-Z][a-z]+ ", text):
            prose = re.sub("`[^`]+`", "", text)
            yield from re.findall(rf"(?:{_KNOB}) = (?:.*\)$|{_VALUE})", prose)

    return _offers(find, texts)


def commands(texts=None):
    """What stands in backticks and begins like a program's name, or ends a sentence after a colon."""

    def find(text):
        for span in [*re.findall("`([^`]+)`", text), *re.findall(r": ([a-z][\w-]+ -[^`]*[^.`])$", text)]:
            is_command = re.match(r"(_CONDOR_\w+=\S+ )*(?!use )[a-z][\w-]* ", span)
            if is_command and not re.match(r"\w+ =", span):
                yield span

    return _offers(find, texts)
