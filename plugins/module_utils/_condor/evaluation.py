"""Has HTCondor evaluate ClassAd expressions. None means that it could not."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from .classad import format_ad
from .tools import run_tool


def evaluate(expression: str, ads: Sequence[Mapping[str, object]] = ({},)) -> list[str] | None:
    """The value in each ad, as HTCondor prints it."""
    try:
        # The tool sorts by name, and passes over an empty ad.
        text = "\n".join(format_ad({**ad, "Name": f"{number:06}"}) for number, ad in enumerate(ads))
    except ValueError:
        return None
    outcome = run_tool("condor_status", "-ads", "/dev/stdin", "-af", f"({expression}\n)", stdin=text.encode())
    values = outcome.stdout.splitlines()
    return values if outcome.ok and len(values) == len(ads) else None


def is_expression(text: str) -> bool:
    outcome = run_tool("condor_status", "-ads", "/dev/null", "-constraint", f"({text}\n)")
    # Some releases complain and still exit with 0.
    return "invalid constraint" not in outcome.stderr.lower()


def integer(text: str) -> int | None:
    """A knob that the daemons read as a whole number."""
    # The sum is an error for a number in quotes, as it is to the daemons.
    value = text if re.fullmatch(r"-?\d{1,18}", text) else (evaluate(f"int(({text}\n) + 0)") or [""])[0]
    return int(value) if re.fullmatch(r"-?\d{1,18}", value) else None


def boolean(text: str) -> bool | None:
    """A knob that the daemons read as true or false. `yes` is neither."""
    words = {"true": True, "1": True, "false": False, "0": False}
    value = text if text.lower() in words else (evaluate(f"({text}\n) ? true : false") or [""])[0]
    return words.get(value.lower())
