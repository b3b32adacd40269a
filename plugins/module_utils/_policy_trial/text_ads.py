"""Ads whose expressions stay text, and HTCondor's verdict on a slot and a job together."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .._condor.tools import run_tool

# Expressions by their names in lower case.
TextAd = dict[str, str]

STRING = r'"(?:\\"|[^"])*"'
# Also matches a string, so that no word in one is taken for a name.
REFERENCE = re.compile(
    rf"{STRING}|(?<![\w.])(?:(?P<scope>MY|TARGET)\.)?(?P<name>[A-Za-z_]\w*)\b(?!\s*\()", re.IGNORECASE
)
_ROW, _OF_JOB = "gpufleetrow", "gpufleetjob_"


def parse_long(text: str) -> list[TextAd]:
    """Reads the output of a tool's -long."""
    ads = (re.findall(r"^(\w+) = (.*)", block, re.MULTILINE) for block in text.split("\n\n"))
    return [{name.lower(): value for name, value in ad} for ad in ads if ad]


def plain(ad: TextAd, name: str) -> str:
    """A constant, without its quotes."""
    return ad.get(name, "").strip('"')


def number(ad: TextAd, name: str) -> int:
    digits = re.match(r"-?\d{1,18}", ad.get(name, ""))
    return int(digits[0]) if digits else 0


def one_line(expression: str) -> str:
    """A value from the configuration may have line breaks and comments."""
    return re.sub(rf"({STRING})|//[^\n]*|/\*.*?\*/|\n", lambda found: found[1] or " ", expression, flags=re.DOTALL)


def respelt(ads: Sequence[TextAd]) -> list[TextAd]:
    """As the startd would print them, so that they can be compared as text. Empty if HTCondor cannot read one."""
    found = parse_long(run_tool("condor_status", "-ads", "/dev/stdin", "-long", stdin=_numbered(ads)).stdout)
    by_row = {ad.pop(_ROW, ""): ad for ad in found}
    return [by_row.get(str(row), {}) for row in range(len(ads))]


def is_true(expression: str) -> str:
    """As the startd reads a policy: a number counts, and what is undefined does not."""
    return f"((({expression}) ? true : false) =?= true)"


def verdicts(expressions: Sequence[str], slots: Sequence[TextAd], job: TextAd) -> list[list[bool]]:
    """For each slot, which of the expressions hold with this job. None holds where HTCondor gives no answer."""
    rows = answers([*map(is_true, expressions)], [(slot, job) for slot in slots])
    return [[word == "true" for word in row] for row in rows]


def answers(expressions: Sequence[str], pairs: Sequence[tuple[TextAd, TextAd]]) -> list[list[str]]:
    """For each slot with its job, the value of each expression, which must be one word."""
    ads = _numbered([_with_job(slot, job) for slot, job in pairs])
    output = run_tool("condor_status", "-ads", "/dev/stdin", "-af", _ROW, *expressions, stdin=ads).stdout
    rows = {words[0]: words[1:] for words in map(str.split, output.splitlines()) if words}
    return [rows.get(str(row), ["undefined"] * len(expressions)) for row in range(len(pairs))]


def _with_job(slot: TextAd, job: TextAd) -> TextAd:
    """One ad in which each name means what it does in a match. The tool's own -target has no effect."""

    def in_slot(found: re.Match[str]) -> str:
        return found[0] if found[1].lower() in slot else "undefined"

    def in_job(found: re.Match[str]) -> str:
        scope, name = (found["scope"] or "").upper(), (found["name"] or "").lower()
        if scope == "TARGET":
            return name if name in slot else "undefined"
        return _OF_JOB + name if scope or name in job else found[0]

    return {
        **{name: _OF_JOB + name for name in job},
        **{name: re.sub(r"(?i)\bMY\.(\w+)", in_slot, value) for name, value in slot.items()},
        **{_OF_JOB + name: REFERENCE.sub(in_job, value) for name, value in job.items()},
        "target": "[" + "; ".join(f"{name} = {_OF_JOB}{name}" for name in job) + "]",
    }


def _numbered(ads: Sequence[TextAd]) -> bytes:
    """The tool sorts them."""
    return "\n".join(_long({**ad, _ROW: str(row)}) for row, ad in enumerate(ads)).encode()


def _long(ad: TextAd) -> str:
    return "".join(f"{name} = {value}\n" for name, value in ad.items())
