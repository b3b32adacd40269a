"""Holds values to the types in HTCondor's own table. A daemon reads many only once it has a job, and exits then."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._condor.classad import NAME
from .._condor.config import Config, Setting
from .._condor.evaluation import is_expression
from .._condor.tools import run_tool

_ENTRY = re.compile(
    r"^(?P<knob>\w+) = .*\n(?: #.*\n)*? # expanded: (?P<default>.*)\n(?: #.*\n)*?"
    r" # expected values : (?P<type>BOOL|INT|LONG|DOUBLE)",
    re.MULTILINE,
)
_PLAIN = re.compile(r"[-+]?[\d.]+|true|false", re.IGNORECASE)
# Some knobs take these too.
_WORDS = re.compile(r"t|f|auto", re.IGNORECASE)


def mistyped(config: Config) -> Iterator[tuple[Setting, str]]:
    """Each with what HTCondor expects there."""
    odd = [found for found in config.from_files() if found.value and not _PLAIN.fullmatch(found.value)]
    table = run_tool("condor_config_val", "-root-config", "/dev/null", "-dump", "-verbose", "-info").stdout
    # Where the default itself is no plain value, as in "10 Mb", the table's type is not the whole truth.
    types = {
        found["knob"].upper(): found["type"] for found in _ENTRY.finditer(table) if _PLAIN.fullmatch(found["default"])
    }
    for setting in odd:
        kind = types.get(setting.knob.rpartition(".")[2])
        if kind and not _may_do(setting.value, config):
            yield setting, "true or false" if kind == "BOOL" else "a number with no unit"


def _may_do(value: str, config: Config) -> bool:
    """An expression may name attributes, and so has no value here."""
    if re.fullmatch(NAME, value):
        return bool(_WORDS.fullmatch(value) or config.get(value))
    return not re.fullmatch(r'"[^"]*"', value) and is_expression(value)
